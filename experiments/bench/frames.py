"""The exact frame solver against differential evolution and ruptures."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import ces
from ces.core.seeds import generator
from experiments.bench.measure import Measure, resident_megabytes, seconds


def _signal(steps: int, index: int = 0) -> np.ndarray:
    """Seven levels of random lengths, with noise."""
    rng = generator("bench", "signal", steps, index)
    splits = np.sort(rng.choice(np.arange(1, steps), 6, replace=False))
    levels = rng.uniform(-1, 1, 7)[np.searchsorted(splits, np.arange(steps), "right")]
    return levels + rng.normal(0, 0.1, steps)


def _ruptures(signal: np.ndarray) -> list[int]:
    from ruptures import KernelCPD  # only once our own memory has been measured

    return KernelCPD("linear", min_size=1).fit(signal).predict(pen=1.0)


def frames() -> Iterator[Measure]:
    long = _signal(10_000)
    with resident_megabytes() as memory:
        ces.segment(long, penalty=0.0)  # makes the cap bind, which takes the larger table
    yield Measure("Exact frames of 10,000 steps, peak memory", max(memory), "MB", "at most", 500)

    signals = [_signal(300, index) for index in range(3)]
    evolve = partial(ces.segment, solver="differential_evolution")
    evolve(signals[0], max_frames=2)
    evolved = np.mean([seconds(partial(evolve, signal)) for signal in signals])
    exact = np.mean([seconds(partial(ces.segment, signal), 20) for signal in signals])
    name = "Exact frames, over differential evolution"
    detail = f"{exact * 1e3:.2f} ms against {evolved:.2f} s at 300 steps"
    yield Measure(name, float(evolved / exact), "×", "at least", 1000, detail)

    for signal, repeats in ((signals[0], 20), (long, 3)):
        ours = seconds(partial(ces.segment, signal), repeats)
        theirs = seconds(partial(_ruptures, signal), repeats)
        name = f"Exact frames' time over KernelCPD's, {len(signal):,} steps"
        detail = f"{ours * 1e3:.2f} ms against {theirs * 1e3:.2f} ms"
        yield Measure(name, ours / theirs, "×", "at most", 2, detail)
