"""Every knob of the method. A preset is a named value of `Settings`, never a branch in the code."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, ValidationError, model_validator

from ces.core.errors import InputError, refusal
from ces.legacy.settings import vote_for_preset, with_implied_search

MAX_STEPS = 10_000
MAX_VARIABLES = 50
MAX_COLUMNS = 1_000
"""The most states that can be screened down to `MAX_VARIABLES`."""
MAX_BACKGROUND = 4096
MAX_TABLE_INPUTS = 12
_CAUSE_PRICE = 0.085

Price = Annotated[float, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
Count = Annotated[int, Field(ge=1)]
Seed = Annotated[int, Field(ge=0)]


class Settings(BaseModel):
    """The defaults are the `faithful` preset; docs/settings.md describes each field."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    # Time Frame Grouping
    frame_solver: Literal[
        "exact", "differential_evolution", "dual_annealing", "shgo", "basin_hopping", "equal"
    ] = "exact"
    frame_penalty: Price | Literal["auto"] = "auto"
    max_frames: Annotated[int, Field(ge=1, le=100)] = 8
    max_frame_length: Count | Literal["env"] | None = "env"
    shared_splits: bool = True
    standardise: bool = True
    ramps: bool = True
    reduce_frames: bool = False
    merge_frames: bool = False
    merge_limit: Price | None = None
    frame_seed: Seed = 0

    # Interventions
    engine: Literal["auto", "gymnasium", "compiled", "replay"] = "auto"
    budget: Count | None = None
    background: Annotated[int, Field(ge=2)] = 128
    background_episodes: Annotated[int, Field(ge=1, le=1000)] = 32
    background_sampling: Literal["stratified", "uniform"] = "stratified"
    background_source: Literal["other_episodes", "own_episode"] = "other_episodes"
    background_seed: Seed = 0
    frame_actions: Literal["recorded", "mean"] = "recorded"
    policy_at: Literal["spread", "nearest_mean", "start"] = "spread"
    policy_steps: Annotated[int, Field(ge=1, le=64)] = 6
    roll_past_end: bool = True
    drop_invalid: bool = True

    # Backward Evaluation
    cause_search: Literal["auto", "closed_loop", "occlusion", "subsets"] = "auto"
    closed_loop_price: Price = 0.05
    path_weight: Annotated[float, Field(ge=0, le=1)] = 0.7
    redraws: Annotated[int, Field(ge=1, le=256)] = 8
    occlusion_price: Price = 0.05
    objective: Literal["sufficiency", "shift"] = "sufficiency"
    solver: Literal["exact", "sampler", "joint", "whole_graph"] = "exact"
    explain_every_action: bool = True
    explain_derived: bool = False
    cause_price: Price = _CAUSE_PRICE
    parent_price: Price = 0.1
    price_step: Price = 0.02
    max_sources: Count | None = 6
    max_parents: Count | None = 4
    node_price: Price = 0.005
    c_act: Positive = 0.9
    c_effect: Positive = 1.2
    c_g: Positive = 1.4
    c_cause: Positive = 1.2
    c_h: Positive = 0.8
    h_offset: Positive = 1.0
    standardise_shifts: bool = False
    draws: Annotated[int, Field(ge=0, le=10_000_000)] = 100_000
    sampler_keeps: Literal["best", "last"] = "best"
    sampler_seed: Seed = 0
    join_all: bool = False
    search: Literal["auto", "full", "screened"] = "auto"
    candidates: Annotated[int, Field(ge=1, le=MAX_TABLE_INPUTS)] = 6
    subset_budget: Count = 1024
    bootstrap: Annotated[int, Field(ge=0, le=10_000)] = 50

    # Forward Explanation
    effects: Literal["counterfactual", "descendants", "none"] = "counterfactual"
    max_effects: Count = 3
    effect_swaps: Annotated[int, Field(ge=2)] = 32
    directions: bool = True
    diagnose: bool = True

    _preset: str | None = PrivateAttr(default=None)

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**with_implied_search(values))
        except ValidationError as error:
            raise refusal("bad settings (see docs/settings.md)", error) from None

    def __eq__(self, other: object) -> bool:
        """Equal fields are equal settings, whichever preset they were made from."""
        return isinstance(other, Settings) and dict(self) == dict(other)

    @model_validator(mode="after")
    def _check(self) -> "Settings":
        if self.background > MAX_BACKGROUND:
            raise ValueError(
                f"background is {self.background} and the limit is {MAX_BACKGROUND}; "
                "use fewer samples, and compare runs with other background seeds"
            )
        if self.solver == "sampler" and self.objective != "shift":
            raise ValueError("the sampler draws from the thesis's estimates: set objective=shift")
        additive = self.objective == "sufficiency" and self.explain_every_action
        if self.solves_jointly and not additive:
            raise ValueError(
                f"the {self.solver} solver needs objective=sufficiency and explain_every_action"
            )
        if self.solves_jointly and self.causes_by != "subsets":
            raise ValueError(
                f"the {self.solver} solver chooses causes itself: set cause_search=auto"
            )
        return self

    @property
    def preset_name(self) -> str:
        """The preset that was asked for, which a result stores as its `method`."""
        return self._preset or vote_for_preset(self, PRESETS)

    @property
    def solves_jointly(self) -> bool:
        return self.solver in ("joint", "whole_graph")

    @property
    def causes_by(self) -> Literal["closed_loop", "occlusion", "subsets"]:
        """`cause_search`. "auto" is the closed loop, unless a field names the search of subsets."""
        if self.cause_search != "auto":
            return self.cause_search
        unchanged = self.explain_every_action and self.cause_price == _CAUSE_PRICE
        return "closed_loop" if self._is_additive and unchanged and not self.join_all else "subsets"

    @property
    def adapts(self) -> bool:
        """Whether parents may be searched adaptively."""
        return self.search == "auto" and self._is_additive

    @property
    def most_parents(self) -> int | None:
        limits = self.max_sources, self.max_parents if self.adapts else None
        return min(filter(None, limits), default=None)

    @property
    def _is_additive(self) -> bool:
        return (self.objective, self.solver) == ("sufficiency", "exact")

    def replace(self, /, **changes: Any) -> "Settings":
        """A copy with some fields changed, validated afresh."""
        changed = Settings(**{**self.model_dump(), **with_implied_search(changes)})
        changed._preset = self._preset
        return changed

    @classmethod
    def preset(cls, name: str, **changes: Any) -> "Settings":
        """A preset, with any fields changed: ``Settings.preset("thesis", draws=1000)``."""
        if name not in PRESETS:
            raise InputError(f"unknown preset {name!r}; choose {' or '.join(PRESETS)}")
        settings = PRESETS[name].replace(**changes)
        settings._preset = name
        return settings


PRESETS = {
    "faithful": Settings(),
    "thesis": Settings(
        frame_solver="differential_evolution",
        frame_penalty=1.0,
        max_frame_length=None,
        shared_splits=False,
        standardise=False,
        ramps=False,
        reduce_frames=True,
        merge_frames=True,
        background_sampling="uniform",
        frame_actions="mean",
        policy_at="nearest_mean",
        roll_past_end=False,
        objective="shift",
        solver="sampler",
        explain_every_action=False,
        explain_derived=True,
        parent_price=0.045,
        max_sources=5,
        bootstrap=0,
        effects="descendants",
        directions=False,
        diagnose=False,
    ),
}

SUBSET_SELECTION: dict[str, Any] = {
    "cause_search": "subsets",
    "search": "full",
    "explain_derived": True,
    "parent_price": 0.045,
    "max_sources": 5,
}
"""The changes to `faithful` that choose all edges from full tables, as its first release did."""


def resolve_settings(
    preset: str | None = None, settings: Settings | None = None, **overrides: Any
) -> Settings:
    """`settings`, or else the preset, with every override that is not None."""
    if settings is not None and not isinstance(settings, Settings):
        raise InputError(f"settings must be a ces.Settings, not a {type(settings).__name__}")
    changes = {key: value for key, value in overrides.items() if value is not None}
    if settings is None:
        return Settings.preset(preset or "faithful", **changes)
    # With both given, the fields that the caller spelled out go on top of the preset.
    given = settings.model_dump(exclude_unset=preset is not None)
    resolved = Settings.preset(preset or "faithful", **{**given, **changes})
    if len(given) == len(Settings.model_fields):  # nothing of that preset is left
        resolved._preset = settings._preset
    return resolved
