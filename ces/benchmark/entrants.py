"""Our own entrants on each track: the presets, then the baselines."""

from collections.abc import Iterator
from functools import partial

from ces.benchmark.contest import THESIS_SELECTION
from ces.core.edges import ASKED, ScoredEdge, Track
from ces.core.settings import SUBSET_SELECTION
from ces.explainers.baselines import BASELINES, STEP_BASELINES
from ces.explainers.baselines.listing import from_array
from ces.explainers.diagnosis.importance import score_steps
from ces.explainers.episodic import rank_edges
from ces.explainers.view import Explainer, ProblemView, behind


def _preset(view: ProblemView, **changes: object) -> Iterator[ScoredEdge]:
    (kind,) = ASKED[view.track]
    return from_array(view, kind, rank_edges(behind(view), kind, **changes))


def _baselines(*names: str) -> dict[str, Explainer]:
    return {name: BASELINES[name] for name in names}


_PRESETS: dict[str, Explainer] = {
    "faithful": _preset,
    "faithful_subsets": partial(_preset, **SUBSET_SELECTION),
    "thesis": partial(_preset, **THESIS_SELECTION),
}
_CAUSES = _PRESETS | _baselines("shap", "lime", "occlusion", "finite_difference", "sverl", "random")

ENTRANTS: dict[Track, dict[str, Explainer]] = {
    "causes": _CAUSES | _baselines("integrated_gradients"),
    "parents": _PRESETS | _baselines("shap", "occlusion", "influence", "random"),
    "moments": {"faithful": lambda view: score_steps(behind(view)), **STEP_BASELINES},
    "faults": _CAUSES,
}
OUR_NAMES = list(dict.fromkeys(name for entrants in ENTRANTS.values() for name in entrants))
