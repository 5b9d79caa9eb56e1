"""What only the `thesis` preset computes, in the order of Kinn's thesis (NTNU, 2023).

    time_frames.py   section 3.3   equation 3.2, SciPy's four solvers, reduction and merging
    backward.py      section 3.4   equations 3.7 to 3.14, Algorithms 2 and 3
    forward.py       section 3.5   effects as descendants in the graph

Both presets share the rest: equation 3.1 in `core/segment_cost.py`, 3.3 in `frames/series.py`,
3.5 as the `shift` of a game's values, and Algorithm 1 in `explainers/episodic/backward.py`.
"""
