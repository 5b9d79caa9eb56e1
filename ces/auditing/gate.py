"""The gate: did the agent or its explanations get worse, and does it depend on something else?"""

import json
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ces.auditing import changes
from ces.auditing.changes import ENOUGH_PEERS, Change, resolve_margins
from ces.auditing.identity import envs_differ, same_agent
from ces.auditing.rules import NO_SUCCESS, Rules, Ruling, gather_rules, judge_rule
from ces.core.errors import InputError, notify
from ces.formats.audit import Audit, read_audit
from ces.formats.folder import Files, write_output
from ces.render.pages.audit import comparison_page
from ces.render.pages.notebook import embed
from ces.render.text.audit import alike_sentence
from ces.render.text.audit_comparison import comparison_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT = 2
Source = Audit | str | os.PathLike[str]
_ONE = Audit, str, os.PathLike
_FEW = 5  # episodes
_WORKS_IN = "To find the difference that matters, run: ces diagnose AGENT --env NEW --works-in OLD"
_NUMBERS = ("baseline", "candidate", "difference", "low", "high", "margin")


@dataclass(frozen=True, repr=False)
class Comparison:
    """``print`` it to read it. It is true when it passed."""

    episodes: int
    distinct: int
    """How many of the pairs of episodes are not repeats of an earlier pair."""
    same_agent: bool
    envs_differ: bool
    agents: tuple[str, str]
    peers: list[str]
    settings: dict[str, tuple[Any, Any]]
    """Those that differ: the baseline's value, and the candidate's."""
    opened: dict[str, tuple[Any, Any]]
    """The same for the env's wrappers, time limit and access level."""
    outcomes: list[Change]
    """The return and, where the env names it, success."""
    metrics: list[Change]
    lost: list[str]
    """Metrics that the candidate's explanations no longer give anything to measure."""
    unpaired: list[str]
    """Measures that only one of the audits asked for."""
    unmeasured: list[str]
    """Metrics that one of the audits could not examine, or that are lost in noise."""
    shifts: list[Change]
    rules: list[Ruling]

    @property
    def failures(self) -> list[str]:
        """What got worse, the dependences that shifted and the rules that were not kept."""
        changed = [c.name for c in (*self.outcomes, *self.metrics, *self.shifts) if c.failed]
        return [*changed, *self.lost, *(ruling.rule for ruling in self.rules if ruling.failed)]

    @property
    def passed(self) -> bool:
        return not self.failures

    def to_dict(self) -> dict[str, Any]:
        """JSON values only. docs/formats.md lists the keys."""
        kinds = {"outcome": self.outcomes, "metric": self.metrics, "dependence": self.shifts}
        return {
            "format": FORMAT,
            "passed": self.passed,
            "failures": self.failures,
            "baseline": self.agents[0],
            "candidate": self.agents[1],
            "peers": self.peers,
            "episodes": self.episodes,
            "distinct": self.distinct,
            "same_agent": self.same_agent,
            "envs_differ": self.envs_differ,
            "notes": self._notes(),
            "changes": [_row(kind, change) for kind, found in kinds.items() for change in found],
            "lost": self.lost,
            "rules": [ruling._asdict() for ruling in self.rules],
        }

    def to_frame(self) -> pd.DataFrame:
        """A row for each change: its kind, name, both values, their difference and the verdict."""
        return pd.DataFrame(self.to_dict()["changes"])

    def plot(self) -> "Figure":
        """Each change with its interval, beside its margin."""
        # Matplotlib takes a second to import, which only drawing should pay.
        from ces.render.figures.audit import comparison_figure

        return comparison_figure(self.to_dict())

    def files(self) -> Files:
        report = self.to_dict()
        return {
            "comparison.txt": comparison_text(report) + "\n",
            "comparison.html": comparison_page(report),
            "comparison.json": json.dumps(report, indent=1) + "\n",
        }

    def _repr_html_(self) -> str:
        return embed(comparison_page(self.to_dict()), repr(self))

    def __bool__(self) -> bool:
        # Otherwise `assert ces.compare(old, new)` would be a check that cannot fail.
        return self.passed

    def __repr__(self) -> str:
        verdict = "passed" if self.passed else f"failed on {'; '.join(self.failures)}"
        return f"<Comparison of {self.agents[1]} with {self.agents[0]}: {verdict}>"

    def __str__(self) -> str:
        return comparison_text(self.to_dict())

    def _notes(self) -> list[str]:
        notes = []
        if self.envs_differ:
            notes.append(
                f"The agent is the same in both audits, and the envs differ. {_WORKS_IN}."
                if self.same_agent
                else "The envs differ: the same seed and actions led to other states or rewards. "
                "So a change below may be the env's doing, and not the agent's."
            )
        if self.distinct < self.episodes:
            notes.append(alike_sentence(self.episodes, self.distinct))
        if 1 < self.distinct < _FEW or self.episodes == 1:
            notes.append("With so few episodes, the intervals are rough and the margins decide.")
        if 0 < len(self.peers) < ENOUGH_PEERS:
            notes.append(
                "The peers are too few to tell a modest change from what retraining does, so only "
                f"a large one fails. Give {ENOUGH_PEERS} or more."
            )
        for title, pairs in (
            ("Settings that differ", self.settings),
            ("The env was opened differently", self.opened),
        ):
            if pairs:
                listed = "; ".join(f"{key}: {old} -> {new}" for key, (old, new) in pairs.items())
                notes.append(f"{title}: {listed}.")
        for why, names in (
            ("only one audit has them", self.unpaired),
            ("one audit could not measure them", self.unmeasured),
        ):
            if names:
                notes.append(f"Not compared, since {why}: {', '.join(names)}.")
        return notes


def _row(kind: str, change: Change) -> dict[str, Any]:
    numbers = {key: getattr(change, key) for key in _NUMBERS}
    moved = "shifted" if kind == "dependence" else "rose" if change.difference > 0 else "fell"
    return {
        "kind": kind,
        "name": change.name,
        **{key: value if math.isfinite(value) else None for key, value in numbers.items()},
        "reliance": change.reliance and list(change.reliance),
        "failed": change.failed,
        "verdict": moved if change.failed else change.standing,
    }


def compare(
    baseline: Source,
    candidate: Source,
    *,
    rules: Rules = (),
    margins: Mapping[str, float] | None = None,
    peers: Iterable[Source] | Source = (),
    out: str | os.PathLike[str] | None = None,
) -> Comparison:
    """Pair two audits by episode seed. ``print`` the result, or read its `passed`.

    Args:
        baseline, candidate: Folders that ``ces audit`` wrote, or results of `ces.audit`.
        rules: Sentences such as "side must not depend on vy" and "return must be at least 200",
            and `Path`s of files of them.
        margins: Other margins, by metric name; "dependence" and "reliance" judge the shifts, and
            "return" and "success" the agent.
        peers: Audits of agents that were trained like the baseline, from other seeds. Only a
            change well outside what they show then fails.
        out: A folder for the report, as text, as a page and as JSON.
    """
    old, new = _open(baseline), _open(candidate)
    _require_comparable(old, new, "the audits")
    others = _open_peers(peers, old, new)
    sampled = old.settings.get("solver") == new.settings.get("solver") == "sampler"
    allowed = resolve_margins(margins or {}, sampled=sampled)
    demands = gather_rules(rules, new.states, new.actions)
    measured = {name for audit in (old, new) for run in audit.runs for name in run.readings}
    rulings = [judge_rule(rule, new) for rule in demands]
    if math.isfinite(allowed["success"]) and (old.successes is None or new.successes is None):
        demand = f"success must not fall by more than {allowed['success']:g}"
        rulings.append(Ruling(demand, None, [], True, "not tested", NO_SUCCESS))
    pairs = changes.pairs_of(old, new)
    once = old.only(pairs), new.only(pairs)
    comparison = Comparison(
        episodes=len(new.runs),
        distinct=len(set(pairs)),
        same_agent=same_agent(old, new),
        envs_differ=envs_differ(old, new),
        agents=(old.agent, new.agent),
        peers=[peer.agent for peer in others],
        settings=_differences(old.settings, new.settings),
        opened=_differences(_surroundings(old), _surroundings(new)),
        outcomes=changes.outcome_changes(old, new, others, allowed, set(margins or ())),
        metrics=changes.metric_changes(*once, others, allowed),
        lost=changes.lost_metrics(old, new, allowed),
        unpaired=sorted({*old.measures} ^ {*new.measures}),
        unmeasured=sorted(changes.incomparable(old, new) & measured & allowed.keys()),
        shifts=changes.shifts(*once, others, allowed),
        rules=rulings,
    )
    if out is not None:
        write_output(out, "comparison", comparison.files())
    return comparison


def _open(source: Source) -> Audit:
    if not isinstance(source, _ONE):
        raise InputError(f"an audit is a folder or a result of ces.audit, not {source!r}")
    return source if isinstance(source, Audit) else read_audit(Path(source))


def _open_peers(sources: Iterable[Source] | Source, old: Audit, new: Audit) -> list[Audit]:
    peers: list[Audit] = []
    for peer in map(_open, [sources] if isinstance(sources, _ONE) else sources):
        _require_comparable(old, peer, f"the baseline and the peer {peer.agent}")
        # The candidate as its own peer would excuse everything, and a copy would count twice.
        if _repeats(peer, new) and not _repeats(new, old):
            raise InputError(f"the peer {peer.agent} is the candidate itself; leave it out")
        if any(_repeats(peer, known) for known in (old, *peers)):
            notify(f"the peer {peer.agent} repeats the baseline or another peer, so it is left out")
            continue
        if keys := _differences(old.settings, peer.settings):
            notify(f"the peer {peer.agent} was audited with other settings: {', '.join(keys)}")
        peers.append(peer)
    return peers


def _repeats(one: Audit, other: Audit) -> bool:
    """Whether both are audits of one agent, perhaps by different releases of CES."""
    return np.allclose(one.returns, other.returns, 1e-9, 0) and np.allclose(
        one.reliance, other.reliance
    )


def _require_comparable(old: Audit, new: Audit, who: str) -> None:
    for what, ours, theirs, remedy in (
        ("envs", old.env, new.env, "audit both in one env"),
        ("env arguments", old.env_kwargs, new.env_kwargs, "give both the same --env-kwargs"),
        ("variables", old.states + old.actions, new.states + new.actions, "name them alike"),
        ("metric versions", old.metric_version, new.metric_version, "audit both with one CES"),
        ("episode seeds", old.seeds, new.seeds, "give both the same --episodes and --seed"),
    ):
        if ours != theirs:
            if what == "episode seeds":
                ours, theirs = (f"{len(a.runs)} from {a.seeds[0]}" for a in (old, new))
            if what.startswith("env") and same_agent(old, new):
                remedy += f". The agent is the same. {_WORKS_IN}"
            raise InputError(f"{who} have different {what} ({ours} and {theirs}); {remedy}")


def _surroundings(audit: Audit) -> dict[str, Any]:
    keys = {"wrappers", "time_limit", "success"}
    opened = audit.opened.model_dump(include=keys) if audit.opened else {}
    return {**opened, "access": audit.runs[0].access}


def _differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, tuple[Any, Any]]:
    """A key that only one has came with a later CES, and is no choice of the user's."""
    return {key: (old[key], new[key]) for key in sorted(old.keys() & new) if old[key] != new[key]}
