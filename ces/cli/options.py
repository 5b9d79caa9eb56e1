"""Options that several commands share. A dataclass here is a group of them, with its parsing."""

import inspect
import json
import sys
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from types import NoneType
from typing import TYPE_CHECKING, Annotated, Any, get_args

from typer import Argument, Option

from ces.core.errors import InputError

if TYPE_CHECKING:
    from ces.core.episode import Episode
    from ces.core.settings import Settings

Agent = Annotated[
    str,
    Argument(
        metavar="AGENT",
        help="A stable-baselines3 zip, a Zoo run folder, a released name such as lander-good, "
        "or MODULE:FUNCTION.",
    ),
]
Group = Annotated[
    list[str] | None,
    Option(
        "--group",
        metavar="NAME=14-23",
        help="Observation columns, or states by name, that are one variable. Repeatable.",
    ),
]
Words = Annotated[Path | None, Option(metavar="FILE", help="Plain words for states and actions.")]
Seed = Annotated[int, Option(min=0, metavar="N", help="The episode: env.reset(seed=N).")]
OptionalOut = Annotated[
    Path | None, Option(metavar="DIR", help="The folder to write to. Default: only print.")
]
Detail = Annotated[
    str, Option(metavar="LEVEL", help="brief, normal or full. It changes only the rendering.")
]
Engine = Annotated[
    str | None, Option(metavar="NAME", help="auto, compiled, or gymnasium for the stock simulator.")
]
Budget = Annotated[
    int | None,
    Option(min=1, metavar="N", help="The most simulator steps to take. Default: the env's own."),
]


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer needs it: each parameter that is a dataclass becomes its fields."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: p.annotation for name, p in own.items() if is_dataclass(p.annotation)
    }
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}

    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{key: given.pop(key) for key in members[name]})
        command(**given)

    flat = [p for name in own for p in members.get(name, {name: own[name]}).values()]
    signature = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])
    run.__name__, run.__doc__ = command.__name__, command.__doc__
    run.__signature__ = signature  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in flat}
    return run


@dataclass(frozen=True)
class SubjectOptions:
    """How to open the agent and its env."""

    env: Annotated[
        str | None,
        Option(
            metavar="ID",
            help="A Gymnasium id, or MODULE:FACTORY. Default: the env that the agent names.",
        ),
    ] = None
    env_kwargs: Annotated[
        str | None,
        Option(metavar="JSON", help="Arguments for the env, such as '{\"gravity\": -5}'."),
    ] = None
    set_state: Annotated[
        str | None,
        Option(
            metavar="MODULE:FUNCTION",
            help="For an env that CES doesn't know: set_state(env.unwrapped, observation).",
        ),
    ] = None
    success: Annotated[
        str | None,
        Option(
            metavar="MODULE:FUNCTION",
            help="Judges an episode by its last step: success(observation, reward, terminated, "
            'info). Default: info["is_success"], and then a built-in env\'s own rule.',
        ),
    ] = None
    names: Annotated[
        str | None, Option(metavar="A,B", help="Names for the states, and then for the actions.")
    ] = None
    regions: Annotated[
        str | None,
        Option(
            metavar="MODULE:FUNCTION",
            help="For pictures: gives each region's masks. Default: CES finds the things in them.",
        ),
    ] = None
    statistics: Annotated[
        str | None,
        Option(
            metavar="FILE|none",
            help="The agent's VecNormalize statistics, or none. Default: look beside the zip.",
        ),
    ] = None
    trust_pickle: Annotated[
        bool,
        Option(
            "--trust-pickle",
            help="Load a custom policy class by running the code in the agent's file.",
        ),
    ] = False
    sample: Annotated[
        bool,
        Option("--sample", help="Sample the agent's actions. The episode's seed fixes the draws."),
    ] = False

    def parse(self, agent: str | None) -> dict[str, Any]:
        """The agent and these options, as keywords of `ces.explain`."""
        return {
            "env_kwargs": parse_kwargs(self.env_kwargs, "--env-kwargs"),
            "set_state": import_object(self.set_state) if self.set_state else None,
            "env": parse_env(self.env),
            "agent": agent and parse_agent(agent, self.trust_pickle, self.statistics, self.sample),
            "names": [name.strip() for name in self.names.split(",")] if self.names else None,
            **({"regions": import_object(self.regions)} if self.regions else {}),
            **({"success": import_object(self.success)} if self.success else {}),
        }


@dataclass(frozen=True)
class SettingsOptions:
    preset: Annotated[
        str, Option(metavar="NAME", help="faithful, or thesis for the published method.")
    ] = "faithful"
    engine: Engine = None
    background: Annotated[
        int | None, Option(metavar="N", help="Samples per intervention. The presets use 128.")
    ] = None
    background_seed: Annotated[
        int | None, Option(metavar="N", help="Seed of the background draw.")
    ] = None
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting. Repeatable.")
    ] = None

    def parse(self) -> "Settings":
        return parse_settings(**vars(self))


@dataclass(frozen=True)
class LogOptions:
    log: Annotated[
        str | None,
        Option(
            metavar="FILE", help="Take the episodes from a CSV or NPZ log, or a Minari dataset."
        ),
    ] = None
    states: Annotated[
        str | None, Option(metavar="A,B", help="The log's columns of states, in the agent's order.")
    ] = None
    actions: Annotated[
        str | None,
        Option(metavar="A,B", help="The log's columns of actions, in the agent's order."),
    ] = None
    log_episodes: Annotated[
        str | None,
        Option(
            metavar="A,B", help="The log's columns that tell episodes, or streams of them, apart."
        ),
    ] = None

    def parse(self) -> "list[Episode] | None":
        if self.log is None:
            if any(vars(self).values()):
                raise InputError("--states, --actions and --log-episodes go with --log FILE")
            return None
        from ces.formats.logs import read_log

        return read_log(
            self.log, states=self.states, actions=self.actions, episodes=self.log_episodes
        )


def import_object(reference: str) -> Callable[..., Any]:
    """The callable named by ``module:function``. The current folder is searched too."""
    module, _, name = reference.partition(":")
    if not module or not name:
        raise InputError(f"{reference!r} must have the form MODULE:FUNCTION")
    _search_current_folder()
    try:
        found = getattr(import_module(module.removesuffix(".py")), name)
    except Exception as error:
        raise InputError(f"cannot import {reference}: {type(error).__name__}: {error}") from error
    if not callable(found):
        raise InputError(f"{reference} is not a function")
    return found


def _search_current_folder() -> None:
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))


def parse_settings(
    preset: str,
    engine: str | None,
    background: int | None,
    background_seed: int | None,
    assignments: list[str] | None,
) -> "Settings":
    import yaml

    from ces.core.settings import Settings

    flags = {"engine": engine, "background": background, "background_seed": background_seed}
    changes: dict[str, Any] = {key: value for key, value in flags.items() if value is not None}
    for assignment in assignments or []:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment} must have the form KEY=VALUE")
        name = key.strip().replace("-", "_")
        if (known := Settings.model_fields.get(name)) is None:
            near = get_close_matches(name, Settings.model_fields, n=1)
            hint = f"did you mean {near[0]}?" if near else "see docs/settings.md"
            raise InputError(f"--set {assignment}: {name}: unknown key; {hint}")
        # YAML reads only null as None, and for some settings "none" is a word like any other.
        unset = text.strip().lower() == "none" and NoneType in get_args(known.annotation)
        try:
            changes[name] = None if unset else yaml.safe_load(text)
        except yaml.YAMLError:
            raise InputError(f"--set {assignment}: {text!r} is no number, word or null") from None
    return Settings.preset(preset, **changes)


def groups_of(group: list[str] | None) -> dict[str, list[int | str]] | None:
    """``lidar=14-23`` takes both ends in. Commas separate columns, spans or names."""
    groups: dict[str, list[int | str]] = {}
    for text in group or []:
        name, equals, listed = text.partition("=")
        if not equals:
            raise InputError(f"--group {text} must have the form NAME=14-23 or NAME=A,B")
        members = groups.setdefault(name.strip(), [])
        for member in map(str.strip, listed.split(",")):
            first, _, last = member.partition("-")
            is_span = first.strip().isdecimal() and (last or first).strip().isdecimal()
            members += range(int(first), int(last or first) + 1) if is_span else [member]
    return groups or None


def parse_agent(
    agent: str, trust_pickle: bool, statistics: str | None = None, sample: bool = False
) -> Any:
    choice: Any = False if statistics and statistics.lower() == "none" else statistics
    if ":" in agent and agent.partition(":")[2].isidentifier() and not Path(agent).exists():
        if choice:
            raise InputError("--statistics is for a zip; a function must normalise for itself")
        if sample:
            raise InputError("--sample is for a zip or a released agent, and not for a function")
        return import_object(agent)
    from ces.agents import load_agent

    return load_agent(agent, trust_pickle=trust_pickle, statistics=choice, deterministic=not sample)


def parse_env(env: str | None) -> Any:
    if env is None or ":" not in env:
        return env
    _search_current_folder()
    # Gymnasium reads "module:Name-v0" as an id that the module registers.
    return import_object(env) if env.partition(":")[2].isidentifier() else env


def parse_kwargs(text: str | None, flag: str) -> dict[str, Any]:
    try:
        kwargs = json.loads(text or "{}")
    except json.JSONDecodeError as error:
        raise InputError(f"{flag} is not JSON ({error}); put keys in double quotes") from None
    if not isinstance(kwargs, dict):
        raise InputError(f"{flag} must be a JSON object, such as '{{\"gravity\": -5}}'")
    return kwargs
