"""Record an agent's two background pools, which every later stage draws from."""

from pathlib import Path

from ces.core.settings import Settings
from ces.formats.episode import save_background
from experiments.subjects import prepare_agent


def record(*, agent: str, sources: list[Path], pools: Settings, pool: Path, fresh: Path) -> None:
    player = prepare_agent(agent, sources, pools)
    save_background(player.pool, pool)
    save_background(player.fresh, fresh)
