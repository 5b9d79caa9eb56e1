"""Run outside explainers beside ours, and rank them."""

import os
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from typing import Any

from ces.benchmark import leaderboard, ranking
from ces.benchmark.contest import CONTEST_BASELINES, OURS
from ces.benchmark.entrants import OUR_NAMES
from ces.benchmark.runner import Runner, readings_of
from ces.benchmark.setup import SubjectSetup
from ces.benchmark.suites import (
    FIRST_SEED,
    SUITE,
    SUITES,
    list_cases,
    own_cases,
    require_among,
    stored_cases,
)
from ces.core.errors import InputError
from ces.envs import EnvSource, Groups, Names, RegionFunction, Success
from ces.envs.custom import SetState
from ces.explainers.view import Explainer
from ces.formats.folder import open_output
from ces.sampling.subject import open_subject

Explainers = Explainer | Iterable[Explainer] | Mapping[str, Explainer]


def evaluate(
    explainer: Explainers = (),
    *,
    out: str | os.PathLike[str] | None = None,
    quick: bool = False,
    groups: Iterable[str] | None = None,
    suite: int = SUITE,
    tracks: Iterable[str] | None = None,
    only: Iterable[str] | None = None,
    seed: int | None = None,
    agent: Any = None,
    env: EnvSource | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    set_state: SetState | None = None,
    names: Names | None = None,
    state_groups: Groups | None = None,
    success: Success | None = None,
    regions: RegionFunction | None = None,
) -> ranking.Ranking | leaderboard.Leaderboard:
    """``print`` the result to read it. docs/own-explainer.md shows how to write an explainer.

    Suite 1's stored episodes are run too, for the checks beside the ranking, unless `tracks`,
    `only` or `agent` narrows the run.

    Args:
        explainer: A function, a list of them, or a mapping from names to them. One that raises or
            returns nonsense loses its rows, and the result's `errors` say why.
        out: A folder for the tables, figures and page. Each case is kept there as it finishes, and
            the same call resumes from them.
        quick: Use a few of the cases, to try an explainer out.
        groups: Only these families, or ``["generated"]`` for all the generated worlds.
        suite: 3 ranks on five tracks and 2 on four, and 1 tabulates the stored episodes.
        tracks: Only these of causes, parents, moments, faults and bugs.
        only: Of our own entrants, only these. `random` always runs.
        seed: The first case's seed, by default 500. Tune a method on those below it.
        agent: Rank on this agent in place of the suite's. It, `env`, `env_kwargs`, `set_state`,
            `names` and `success` are as for `ces.explain`, and `state_groups` is its `groups`.
    """
    outsiders, groups = _named(explainer), _listed(groups)
    tracks, only = _listed(tracks), _listed(only)
    narrowed = bool(tracks or only or agent is not None)
    _check(suite, seed, only, narrowed)
    if agent is None and (
        env is not None or env_kwargs or set_state or names or state_groups or success
    ):
        raise InputError("an env needs an agent to rank explainers on; pass one")
    if agent is not None and groups:
        raise InputError("groups are families of the suite's own subjects; leave them or agent out")

    seed = FIRST_SEED if seed is None else seed
    runner = Runner(outsiders, only)
    cases, stored = [], [] if narrowed else stored_cases(groups, quick=quick)
    if suite == 1:
        require_among(dict.fromkeys(case.family for case in stored_cases()), "group", groups)
    elif agent is None:
        cases = list_cases(tracks, groups, quick=quick, seed=seed, suite=suite)
    else:
        subject = open_subject(
            agent,
            env,
            env_kwargs,
            set_state,
            names,
            groups=state_groups,
            regions=regions,
            success=success,
        )
        cases = own_cases(subject.policy.name, tracks, quick=quick, seed=seed, suite=suite)
        setup = SubjectSetup.of_user(subject, SUITES[suite])
        setup.announce(len(cases))
        sources = subject.policy.digest or agent, env, env_kwargs, set_state, names, state_groups
        runner.rank_on(setup, (*sources, success, regions))

    files = ranking.FILES * bool(cases) + leaderboard.FILES * bool(stored)
    with nullcontext() if out is None else open_output(out, "leaderboard", files) as output:
        found = runner.run([*stored, *cases], output)
        board = None
        if on_stored := [row for row in found if row["track"] == "stored"]:
            board = leaderboard.Leaderboard.of(on_stored, runner.errors, quick=quick)
        result: ranking.Ranking | leaderboard.Leaderboard
        if board and suite == 1:
            result = board
        else:
            result = ranking.Ranking(
                readings_of(found), quick, runner.errors, runner.notes, board, suite
            )
        if output:
            output.write(result.files())
            runner.finish()
    return result


def _check(suite: int, seed: int | None, only: list[str], narrowed: bool) -> None:
    if suite not in (1, *SUITES):
        raise InputError(f"there is no suite {suite!r}; choose 1, 2 or 3")
    if suite == 1 and (narrowed or seed is not None):
        raise InputError("suite 1 takes no tracks, only, seed or agent; leave them out, or use 3")
    if seed is not None and (type(seed) is not int or seed < 0):
        raise InputError(f"seed must be a whole number, 0 or more, not {seed!r}")
    require_among(OUR_NAMES, "entrant", only)


def _listed(names: Iterable[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def _named(explainer: Explainers) -> dict[str, Explainer]:
    if isinstance(explainer, Mapping):
        pairs = [(str(name), method) for name, method in explainer.items()]
    else:
        many = isinstance(explainer, Iterable) and not isinstance(explainer, str)
        methods = list(explainer) if many else [explainer]  # type: ignore[arg-type]
        pairs = [
            (f"{getattr(m, '__module__', '')}:{getattr(m, '__name__', 'explainer')}", m)
            for m in methods
        ]
    named: dict[str, Explainer] = {}
    for name, method in pairs:
        if not callable(method):
            raise InputError(f"an explainer is a function of one problem, not {method!r}")
        if name in (*OURS, *CONTEST_BASELINES, *named):
            raise InputError(
                f"two rows would be called {name}; pass {{name: function}} to rename it"
            )
        named[name] = method
    return named
