"""Run the entrants on a list of cases, keeping each case as it finishes."""

import inspect
import uuid
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ces.benchmark.asking import Failure, ask, ask_steps, refusal
from ces.benchmark.contest import CONTEST_BASELINES, OURS, stored_results
from ces.benchmark.cost import Meter
from ces.benchmark.entrants import ENTRANTS, OUR_NAMES
from ces.benchmark.setup import CaseSetup, SubjectSetup
from ces.benchmark.suites import BenchmarkCase
from ces.core.edges import ASKED
from ces.core.errors import InputError, NoAccess
from ces.core.hashing import code_hash, content_hash
from ces.core.progress import say, track
from ces.explainers.view import Explainer
from ces.formats.folder import Output
from ces.formats.journal import Journal
from ces.games.problem import Problem
from ces.metrics import Row

SCALE = ("chance", "top", "stake", "noise")
"""The columns that hold a referee's `Scale`. The files call its return gap `stake`."""
COLUMNS = (
    *("track", "family", "seed", "method", "value"),
    *SCALE,
    *("simulator_steps", "policy_calls", "reason"),
)
_FINISHED = "runs finished"

Result = dict[str, Any]
"""`status` is "scored", with value, simulator_steps and policy_calls; or else "sat out", "misfit"
or "failed", with a reason."""


@dataclass
class Runner:
    outsiders: Mapping[str, Explainer] = field(default_factory=dict)
    ours: Collection[str] = tuple(OUR_NAMES)
    errors: dict[str, str] = field(default_factory=dict)
    """Outside explainer -> why it has no row."""
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._misfits: dict[tuple[str, str], str] = {}
        self._scored: set[tuple[str, str]] = set()
        self._own_setup: SubjectSetup | None = None
        self._own_sources: Sequence[Any] = ()
        self._setups: dict[str, SubjectSetup] = {}
        # A user's explainer may have had its name before our entrant did, so ours gives way.
        taken = [name for name in self.outsiders if name in self.ours]
        self.ours = [name for name in self.ours if name not in taken]
        self.notes += [f"Your {name} runs in place of our entrant of that name." for name in taken]

    def rank_on(self, setup: SubjectSetup, sources: Sequence[Any]) -> None:
        """Let the user's agent, opened from these sources, stand for every case's subject."""
        self._own_setup, self._own_sources = setup, sources
        if stretch := setup.limits.stretch:
            self.notes.append(
                f"This env has no compiled engine, so causes were examined in no more than each "
                f"episode's first {stretch} steps, and on fewer branches."
            )

    def run(self, cases: Sequence[BenchmarkCase], output: Output | None = None) -> list[Row]:
        """Return a row for each case and entrant: the case's fields, its scale and the result."""
        self._open_journal(cases, output)
        found: dict[BenchmarkCase, list[Row]] = {case: [] for case in cases}
        # A subject's cases run one after another, so that it is opened once.
        for case in track(sorted(cases, key=lambda c: (c.track != "stored", c.subject)), "Ranking"):
            try:
                found[case] = self._rows(case)
            except NoAccess as error:
                self.notes.append(f"{case.family} was not examined on {case.track}: {error}.")
            except InputError as error:
                raise InputError(f"on {case}: {error}") from error
        rows = [row for own in found.values() for row in own]
        for name in self.outsiders:
            if not any(who == name for who, _ in self._scored):
                reasons = [why for (who, _), why in self._misfits.items() if who == name]
                reasons += [
                    f"it sat out every case ({r['reason']})" for r in rows if r["method"] == name
                ]
                self.errors.setdefault(name, next(iter(reasons), "no case could be examined"))
        # A row from only the cases before its failure would not be comparable.
        return [row for row in rows if row["method"] not in self.errors]

    def finish(self) -> None:
        """Record that the run is whole, so that the next one calls the user's code again."""
        self._journal.keep(_FINISHED, self._journal.kept.get(_FINISHED, 0) + 1)

    def _open_journal(self, cases: Sequence[BenchmarkCase], output: Output | None) -> None:
        self._journal = Journal(output, dict.fromkeys([_FINISHED, *map(str, cases)], code_hash()))
        if output and (count := len(self._journal.kept.keys() - {_FINISHED})):
            say(f"Found {count} of {len(cases)} cases in {output.path}; resuming")
        # No hash sees all that a function depends on, so a user's results are kept only until a run
        # finishes. A killed run resumes, and a repeated one calls the user's code again.
        runs = self._journal.kept.get(_FINISHED, 0)
        self._marks = {
            name: content_hash(runs, output and _fingerprint(explainer))
            for name, explainer in self.outsiders.items()
        }
        sources = [_fingerprint(source) for source in self._own_sources if output]
        self._subject_mark = content_hash(runs, *sources) if sources else ""

    def _rows(self, case: BenchmarkCase) -> list[Row]:
        outsiders = {
            name: explainer
            for name, explainer in self.outsiders.items()
            if name not in self.errors and (name, case.track) not in self._misfits
        }
        scale, results = self._results(case, outsiders)
        rows = []
        for name, result in results.items():
            status, reason = result["status"], f"on {case}, {result.get('reason')}"
            if status == "misfit" and (name, case.track) not in self._scored:
                self._misfits[name, case.track] = reason
            elif status in ("misfit", "failed"):
                self.errors[name] = reason
            else:
                rows.append({**case._asdict(), "method": name, **scale, **result})
            if status == "scored":
                self._scored.add((name, case.track))
        return rows

    def _results(
        self, case: BenchmarkCase, outsiders: Mapping[str, Explainer]
    ) -> tuple[dict[str, float], dict[str, Result]]:
        """Run only the entrants whose results the journal lacks."""
        kept = self._journal.kept.get(str(case))
        if not kept or kept["subject"] != self._subject_mark:
            kept = {"subject": self._subject_mark, "scale": {}, "results": {}}
        results = {
            name: result
            for name, result in kept["results"].items()
            if result["mark"] == self._marks.get(name)
        }
        if case.track == "stored":
            ours = dict.fromkeys([*OURS, *CONTEST_BASELINES])
        else:
            ours = {name: f for name, f in ENTRANTS[case.track].items() if name in self.ours}
        entrants: dict[str, Any] = {**ours, **outsiders}
        if missing := {name: f for name, f in entrants.items() if name not in results}:
            scale = kept["scale"]
            if case.track == "stored":
                found = stored_results(case, outsiders)
            else:
                setup = self._setup(case).case(case.track, case.seed)
                found = run_entrants(setup, case.track, missing, outsiders)
                scale = scale or dict(zip(SCALE, setup.referee.scale(), strict=True))
            results |= {name: r | {"mark": self._marks.get(name)} for name, r in found.items()}
            kept = kept | {"scale": scale, "results": results}
            self._journal.keep(str(case), kept)
        return kept["scale"], {name: results[name] for name in entrants}

    def _setup(self, case: BenchmarkCase) -> SubjectSetup:
        if case.subject not in self._setups:
            self._setups = {case.subject: self._own_setup or SubjectSetup.of_case(case)}
        return self._setups[case.subject]


def readings_of(rows: Sequence[Row]) -> pd.DataFrame:
    """The rows of the ranked tracks. A row with no value sat its case out, for the reason given."""
    return pd.DataFrame([row for row in rows if row["track"] != "stored"], columns=COLUMNS)


def run_entrants(
    setup: CaseSetup, track: str, entrants: Mapping[str, Explainer], outsiders: Collection[str] = ()
) -> dict[str, Result]:
    """A result depends on no other entrant, so each can be run alone."""
    meters, answers = [Meter(problem) for problem in setup.problems], {}
    results: dict[str, Result] = {}
    with threadpool_limits(1, "blas"):
        for name, explainer in entrants.items():
            method = partial(_scores, explainer, track, name in outsiders)
            try:
                found, costs = zip(*(meter.run(method) for meter in meters), strict=True)
            except (NotImplementedError, Failure) as error:
                results[name] = refusal(error)
                continue
            answers[name] = setup.gather(found)
            results[name] = {
                "status": "scored",
                "simulator_steps": sum(cost.simulator_steps for cost in costs),
                "policy_calls": sum(cost.policy_calls for cost in costs),
            }
        values = setup.referee.values([*answers.values()]) if answers else []
    for name, value in zip(answers, values, strict=True):
        results[name]["value"] = value
    return results


def _scores(explainer: Explainer, track: str, outsider: bool, problem: Problem) -> np.ndarray:
    if track == "moments":
        return ask_steps(explainer, problem, outsider=outsider)
    return ask(explainer, problem, track, outsider=outsider)[ASKED[track][0]].scores


def _fingerprint(thing: Any) -> str:
    """A hash of a user's function or data, and of the file that defines it."""
    try:
        parts = [cloudpickle.dumps(thing)]
    except Exception:  # what can't be pickled can't be recognised again
        return uuid.uuid4().hex
    with suppress(TypeError, OSError):  # a module's function is pickled as its name
        source = inspect.getfile(inspect.getmodule(getattr(thing, "func", thing)) or thing)
        parts.append(Path(source).read_bytes())
    return content_hash(*parts)
