"""Replay an episode from its seed and photograph it."""

import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

import numpy as np
from PIL import Image

from ces.core.episode import Episode
from ces.core.errors import notify
from ces.core.parallel import core_count
from ces.core.records.regions import PictureRegions
from ces.engines.workers import beside, has_assistant
from ces.envs.adapter import Adapter
from ces.envs.mujoco import is_safe_to_render
from ces.envs.pictures import Pictured
from ces.envs.world import World, active_layers

_PLAYBACK_PICTURES = 120
_LARGEST = (480, 480)


def take_pictures(world: World, episode: Episode, boundaries: Iterable[int]) -> dict[int, bytes]:
    """Step -> WebP bytes, at each boundary and evenly between; empty if the env can't render."""
    return start_pictures(world, episode, boundaries)()


def start_pictures(
    world: World, episode: Episode, boundaries: Iterable[int]
) -> Callable[[], dict[int, bytes]]:
    """`take_pictures`, beside the caller's own work. The function that it gives waits for them."""
    if isinstance(base := world.adapter.base, Pictured):
        rows = world.adapter.from_rows(episode.states)
        return lambda: {
            step: _enlarged(base.show(rows[step])) for step in _steps(episode, boundaries)
        }
    if has_assistant() and world.reproducible:
        make_world, steps = world.recipe(), list(boundaries)
        return beside(lambda: _start_here(make_world(), episode, steps)())
    return _start_here(world, episode, boundaries)


def regions_of(adapter: Adapter, episode: Episode) -> list[PictureRegions]:
    """Where the things were at every step, for each picture of the observation."""
    if not isinstance(base := adapter.base, Pictured):
        return []
    handles = base.handles(adapter.from_rows(episode.states)).T
    names = (variable.name for variable in episode.state_variables if variable.thing)
    return [
        PictureRegions.of([*islice(names, len(camera.axes))], camera.shape, map(camera.masks, own))
        for camera, own in zip(base.cameras.values(), handles.tolist(), strict=True)
    ]


def _steps(episode: Episode, boundaries: Iterable[int]) -> list[int]:
    return sorted({*boundaries, *range(0, len(episode), -(-len(episode) // _PLAYBACK_PICTURES))})


def _enlarged(pictures: list[np.ndarray]) -> bytes:
    """The agent's own pictures (H, W, 3) side by side, equally high and with sharp pixels."""
    height = len(pictures[0]) * max(1, _LARGEST[1] // len(pictures[0]))
    sizes = [(round(height * picture.shape[1] / len(picture)), height) for picture in pictures]
    parts = [
        Image.fromarray(picture).resize(size, Image.Resampling.NEAREST)
        for picture, size in zip(pictures, sizes, strict=True)
    ]
    buffer = io.BytesIO()
    Image.fromarray(np.hstack([*map(np.asarray, parts)])).save(
        buffer, "WEBP", lossless=True, method=1
    )
    return buffer.getvalue()


def _start_here(
    world: World, episode: Episode, boundaries: Iterable[int]
) -> Callable[[], dict[int, bytes]]:
    """Only the compression runs beside: drawing stays on this thread, as window systems ask."""
    core = world.env.unwrapped
    if not is_safe_to_render(core) or "rgb_array" not in core.metadata.get("render_modes", ()):
        return dict
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # it would go to standard output
    os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # or the process would ignore SIGTERM
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ):
        os.environ.setdefault("SDL_VIDEODRIVER", "dummy")  # or SDL complains of having no screen
    wanted = set(_steps(episode, boundaries))
    pool = ThreadPoolExecutor(core_count())
    try:
        jobs = {
            step: pool.submit(_compress, image) for step, image in _draw(world, episode, wanted)
        }
    except Exception as error:  # the explanation stands without pictures
        notify(f"no pictures, since rendering raised {type(error).__name__}: {error}")
        return dict
    finally:
        pool.shutdown(wait=False)
    return lambda: {step: job.result() for step, job in jobs.items()}


def _draw(world: World, episode: Episode, wanted: set[int]) -> Iterator[tuple[int, Image.Image]]:
    # Unless instances are surely alike, the very one draws: a copy could lack edits made to it.
    env = active_layers(world.make() if world.reproducible else world.instance())[0]
    core: Any = env.unwrapped
    actions = world.adapter.to_env_actions(episode.actions)
    mode, core.render_mode = core.render_mode, "rgb_array"
    try:
        world.reset(env, episode.seed)
        for step in range(len(episode) + 1):
            if step in wanted:
                yield step, Image.fromarray(np.array(world.adapter.draw(core)))
            else:
                world.adapter.base.skip_drawing(core)
            if step < len(episode):
                env.step(actions[step].copy())
    finally:
        core.render_mode = mode


def _compress(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.thumbnail(_LARGEST, Image.Resampling.BILINEAR)
    image.save(buffer, "WEBP", quality=80, method=0)
    return buffer.getvalue()
