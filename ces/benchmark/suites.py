"""A suite is a list of cases. Any change to who is explained, or how often, is a new suite."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from ces.benchmark.stored import STORED, read_suite
from ces.core.edges import TRACKS, Track
from ces.core.errors import InputError
from ces.core.settings import Settings
from ces.envs.designs import DESIGNS
from ces.metrics.referees import Effort
from ces.metrics.reference import RULE

SUITE = 2
FIRST_SEED = 500
"""Seeds below it are for tuning a method, which must then be measured on others."""
QUICK_CASES, OWN_CASES = 2, 6

# These are spelled out, so that retuning a preset can't move the frames.
_FRAMES = {
    "frame_solver": "exact",
    "frame_penalty": "auto",
    "shared_splits": True,
    "standardise": True,
    "ramps": True,
    "reduce_frames": False,
    "merge_frames": False,
}


class Limits(NamedTuple):
    """How much work a case takes. It is counted in steps, and never in seconds."""

    settings: Settings
    effort: Effort
    stretch: int | None = None
    """Causes are examined only in so many steps from the start."""


def _settings(frames: int, longest: int | str | None, episodes: int, budget: int) -> Settings:
    sizes = {"max_frames": frames, "max_frame_length": longest, "background_episodes": episodes}
    return RULE.replace(**_FRAMES, **sizes, background_seed=0, budget=budget)


COMPILED = Limits(_settings(8, "env", 16, 2_000_000), Effort(16, 6, horizon=500, search=300))
KNOWN = COMPILED._replace(settings=_settings(4, 16, 12, 8_000_000))
STOCK = Limits(_settings(2, None, 4, 20_000), Effort(4, 4, horizon=40, search=24), stretch=64)


class Family(NamedTuple):
    limits: Limits
    cases: Mapping[Track, int]
    quick: tuple[Track, ...] = ()
    """The tracks on which `--quick` includes it."""


FAMILIES = {
    # A case is a world of its own, drawn from the family by the case's seed.
    "saturated": Family(KNOWN, {"causes": 8, "parents": 4}, ("causes",)),
    "redundant": Family(
        KNOWN, {"causes": 8, "parents": 4, "faults": 8}, ("causes", "parents", "faults")
    ),
    "joint": Family(KNOWN, {"causes": 8, "parents": 4, "faults": 8}, ("causes",)),
    "twins": Family(
        KNOWN, {"causes": 8, "parents": 4, "faults": 8}, ("causes", "parents", "faults")
    ),
    "chatter": Family(KNOWN, {"causes": 8, "parents": 4, "faults": 8}, ("causes", "faults")),
    "faint": Family(KNOWN, {"causes": 8, "faults": 8}, ("causes", "faults")),
    "idle": Family(KNOWN, {"causes": 8}, ("causes",)),
    "crowded": Family(KNOWN, {"causes": 8, "parents": 4}, ("causes", "parents")),
    "gate": Family(KNOWN, {"moments": 16}, ("moments",)),
    "key": Family(KNOWN, {"moments": 16}, ("moments",)),
    # A case is an episode of the one agent.
    "heuristic": Family(COMPILED, {"faults": 4}),
    "lander-good": Family(
        COMPILED, {"causes": 4, "moments": 4, "faults": 4}, ("causes", "moments")
    ),
    "lander-poor": Family(COMPILED, {"causes": 6, "moments": 6}, ("moments",)),
    "lander-sac-good": Family(COMPILED, {"causes": 3}),
    "lander-dqn": Family(COMPILED, {"causes": 3, "moments": 3}),
    "cartpole-good": Family(COMPILED, {"causes": 2}),
    "cartpole-poor": Family(COMPILED, {"moments": 8}, ("moments",)),
    "acrobot-good": Family(COMPILED, {"causes": 6, "moments": 6}, ("causes",)),
    "taxi-good": Family(STOCK, {"causes": 6}),
    "hopper": Family(STOCK, {"causes": 3}),
    "walker-good": Family(STOCK, {"causes": 2}),
}
GROUPS = {"generated": tuple(DESIGNS)} | {name: (name,) for name in FAMILIES}


class BenchmarkCase(NamedTuple):
    track: str
    """One of TRACKS, or "stored" for an episode of suite 1."""
    family: str
    seed: int
    subject: str
    """A name for `benchmark_agent`."""

    def __str__(self) -> str:
        place = self.subject if self.track == "stored" else f"{self.track}, {self.family}"
        return f"{place}, seed {self.seed}"


def stored_cases(groups: Collection[str] = (), *, quick: bool = False) -> list[BenchmarkCase]:
    """Suite 1's episodes, of these groups or else of all."""
    return [
        BenchmarkCase("stored", item.group, item.seed, item.subject)
        for item in read_suite(STORED).items
        if (item.group in groups or not groups) and (item.quick or not quick)
    ]


def list_cases(
    tracks: Iterable[str] = (),
    groups: Iterable[str] = (),
    *,
    quick: bool = False,
    seed: int = FIRST_SEED,
) -> list[BenchmarkCase]:
    """Each family's cases on the seeds from `seed`. A family asked for by name is always in."""
    tracks, groups = (
        require_among(TRACKS, "track", tracks) or [*TRACKS],
        require_among(GROUPS, "group", groups),
    )
    wanted = {name for group in groups or GROUPS for name in GROUPS[group]}
    cases = [
        BenchmarkCase(track, name, number, f"{name}-{number}" if name in DESIGNS else name)
        for name, family in FAMILIES.items()
        for track, count in family.cases.items()
        if name in wanted and track in tracks
        if not quick or track in family.quick or name in groups
        for number in range(seed, seed + (QUICK_CASES if quick else count))
    ]
    if not cases:
        raise InputError(
            f"the groups {', '.join(groups)} have no case on {', '.join(tracks)}; "
            "docs/metrics.md lists each family's tracks"
        )
    return cases


def own_cases(name: str, tracks: Iterable[str], *, quick: bool, seed: int) -> list[BenchmarkCase]:
    """The cases of a user's agent."""
    if "parents" in (tracks := require_among(TRACKS, "track", tracks)):
        raise InputError(
            "parents are scored against a known truth, which your own env doesn't give; "
            "choose among causes, moments and faults"
        )
    return [
        BenchmarkCase(track, name, seed + turn, name)
        for track in TRACKS
        if track != "parents" and (track in tracks or not tracks)
        for turn in range(QUICK_CASES if quick else OWN_CASES)
    ]


def require_among(offered: Collection[str], kind: str, given: Iterable[str]) -> list[str]:
    if unknown := [name for name in given if name not in offered]:
        raise InputError(f"unknown {kind} {unknown[0]!r}; choose from {', '.join(offered)}")
    return list(given)
