"""The metrics that an audit shows, and what each means in plain words."""

from typing import Any

import numpy as np
import pandas as pd

from ces.formats.audit import Audit
from ces.metrics.catalogue import METRICS
from ces.metrics.fidelity import CLEAR
from ces.metrics.statistics import summarise

MEANINGS = {
    "frame_fidelity": "Shown only the named causes, does the agent earn the same return? 1 is yes, "
    "and 0 is no closer than when it is shown nothing. The default preset chooses causes by a "
    "similar test, so don't trust this alone.",
    "fidelity": "An older form of that test, in which gains and losses cancel. Far outside 0 to 1, "
    "it only says that blinding this agent hardly changes its return.",
    "fidelity_random": "What as many causes drawn at random score on the older test.",
    "stability": "The share of causes and parents that stay the same when other episodes serve as "
    "the background. 1 is best.",
    "randomised_similarity": "How much the causes overlap with those of an untrained network. Near "
    "chance is good: it shows that they come from what the agent learned.",
    "randomised_chance": "That overlap for causes drawn at random.",
    "actions_explained": "The share of actions, frame by frame, for which a cause was named.",
    "cause_sufficiency": "How much of an action the named causes settle by themselves. 1 is all.",
    "cause_size": "How many causes are named for an action in a frame. Fewer are easier to read.",
    "parent_sufficiency": "How much of a state its parents, the earlier states and actions that "
    "produced it, settle by themselves. 1 is all.",
    "parent_size": "How many parents are named for a state. Fewer are easier to read.",
    "shap_top1": "How often the state that SHAP, another method, ranks first is a named cause.",
    "shap_chance": "How often it would be among causes drawn at random.",
    "replay_error": "How far the simulator's replay of a frame ends from the record, in standard "
    "deviations. 0 is exact.",
    "effect_agreement": "The share of the stated effects that appear again, with the same sign, "
    "when they are measured on new episodes. 1 is best.",
    "effect_validity": "The same share, measured on the stock env.",
    "aim": "How often the action stays the same when its causes are set to zero. Lower is better.",
    "aum": "How often it stays the same when the least important states are. Higher is better.",
    "pgi": "How far noise on the causes moves the agent's score for its action. Higher is better.",
    "pgu": "How far noise on the least important states moves that score. Lower is better.",
    "ris": "How far the causes' strengths move for a small change of the states. Lower is better.",
}
_UNREADABLE = "It can't be measured here, since blinding the agent hardly changes its return."


def scores_of(audit: Audit) -> pd.DataFrame:
    """value, low, high and n, indexed by metric."""
    return summarise(audit.only(audit.digests).readings()).set_index("metric")


def unreadable(audit: Audit) -> set[str]:
    """The metrics whose denominator is lost in noise."""
    terms = [run.readings.get("frame_fidelity_signal", (0, 0)) for run in audit.runs]
    stake, noise = np.sum(terms, axis=0)
    return {"frame_fidelity"} if stake < CLEAR * noise else set()


def shown_scores(audit: Audit) -> list[dict[str, Any]]:
    scores, rows = scores_of(audit).replace(np.nan, None), []
    for name in (name for name in MEANINGS if name in scores.index):
        row: dict[str, Any] = {
            "metric": name,
            "title": METRICS[name].title,
            "meaning": MEANINGS[name],
        }
        row |= {key: scores.at[name, key] for key in ("value", "low", "high")}
        if name in unreadable(audit):
            row |= {**dict.fromkeys(("value", "low", "high")), "meaning": _UNREADABLE}
        rows.append(row | {"n": int(scores.at[name, "n"])})
    return rows
