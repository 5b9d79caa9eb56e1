"""Causal explanations of whole reinforcement-learning episodes. Only ``__all__`` is public."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ces.agents import load_agent
    from ces.errors import InputError
    from ces.evaluation.audit import audit
    from ces.evaluation.gate import compare
    from ces.evaluation.leaderboard import evaluate
    from ces.frames import segment
    from ces.influence.why import why
    from ces.pipeline import explain, record
    from ces.settings import Settings
    from ces.storage import load, save

__all__ = [
    "InputError",
    "Settings",
    "audit",
    "compare",
    "evaluate",
    "explain",
    "load",
    "load_agent",
    "record",
    "save",
    "segment",
    "why",
]

# Loaded on first use, so that `import ces` and `ces --help` stay instant.
_HOMES = {
    "InputError": "errors",
    "Settings": "settings",
    "audit": "evaluation.audit",
    "compare": "evaluation.gate",
    "evaluate": "evaluation.leaderboard",
    "explain": "pipeline",
    "load": "storage",
    "load_agent": "agents",
    "record": "pipeline",
    "save": "storage",
    "segment": "frames",
    "why": "influence.why",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ces' has no attribute {name!r}")
    return getattr(import_module(f"ces.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
