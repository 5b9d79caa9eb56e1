"""Our presets are scored on the order of sources that their explanations hold."""

from dataclasses import replace

import pytest

from ces.benchmark.contest import THESIS_SELECTION
from ces.benchmark.entrants import ENTRANTS
from ces.core.settings import SUBSET_SELECTION
from ces.explainers.episodic import solve
from ces.explainers.view import ProblemView
from tests.cases import tanks

PRESETS = {"faithful": {}, "faithful_subsets": SUBSET_SELECTION, "thesis": THESIS_SELECTION}


@pytest.mark.parametrize("name", PRESETS)
def test_an_explanation_ranks_every_source_as_its_entrant_does(name):
    problem, _ = tanks()
    settings = problem.settings.replace(**PRESETS[name], diagnose=False)
    frames = solve(replace(problem, settings=settings)).frames
    scored = {
        (frame, source, target): score
        for track in ("causes", "parents")
        for frame, source, target, score in ENTRANTS[track][name](ProblemView(problem, track))
    }
    for k, frame in enumerate(frames):
        assert frame.ranks.keys() == frame.causes.keys() | frame.parents.keys()
        for target, chosen in (frame.causes | frame.parents).items():
            ranks = frame.ranks[target]
            assert len(ranks) == (3 if target in frame.causes else 5)
            assert set(list(ranks)[: len(chosen)]) == set(chosen)
            # The thesis's sampler draws in turn, so its choices depend on what else is examined.
            if name != "thesis":
                assert ranks == {source: -scored[k, source, target] for source in ranks}
