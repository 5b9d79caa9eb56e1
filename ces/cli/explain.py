"""`ces explain` and `ces demo`."""

import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ces.cli import options
from ces.core.errors import InputError


def explain(
    agent: options.Agent,
    *,
    subject: options.SubjectOptions,
    seed: options.Seed = 0,
    out: options.OptionalOut = None,
    episode: Annotated[
        Path | None, Option(metavar="FILE", help="A stored episode, in place of --seed.")
    ] = None,
    log: options.LogOptions,
    log_episode: Annotated[
        int | None,
        Option(min=0, metavar="N", help="Which of the log's episodes, from 0. Default: 0."),
    ] = None,
    frames: Annotated[
        str | None,
        Option(metavar="A,B,C", help="Your own boundaries. 60,90,120 explains steps 60 to 120."),
    ] = None,
    budget: options.Budget = None,
    tuning: options.SettingsOptions,
    detail: options.Detail = "normal",
    group: options.Group = None,
    words: options.Words = None,
) -> None:
    """Explain one episode: print its narrative, and write JSON, text, a comic strip and a page."""
    settings = tuning.parse()
    with nullcontext() if out is None else _drawing_beside():
        from ces.api.explain import explain as run
        from ces.api.storage import require_room, save
        from ces.render.text import narrative

        narrative.require_detail(detail)
        if out is not None:
            require_room(out, "explanation")
        chosen, others = _episodes(episode, log, log_episode)
        explanation = run(
            **subject.parse(agent),
            seed=seed,
            episode=chosen,
            others=others,
            frames=None if frames is None else _steps(frames),
            budget=budget,
            settings=settings,
            groups=options.groups_of(group),
            words=words,
            pictures=out is not None,
        )
        print(narrative.tell(explanation, detail), flush=True)
        if out is not None:
            save(explanation, out, detail=detail)
            print(f"Wrote {out / 'explanation'}.json, .txt, .png and .html", file=sys.stderr)


def demo(out: options.OptionalOut = None, detail: options.Detail = "normal") -> None:
    """Explain a landing by the released lunar lander. Needs no arguments."""
    subject, log, tuning = options.SubjectOptions(), options.LogOptions(), options.SettingsOptions()
    explain("lander-good", subject=subject, log=log, tuning=tuning, out=out, detail=detail)


def _episodes(stored: Path | None, log: options.LogOptions, index: int | None) -> tuple[Any, Any]:
    """The keywords episode and others of `ces.explain`, from --episode or from --log."""
    from ces.core.progress import say
    from ces.formats.episode import load_episode

    if stored and log.log:
        raise InputError("--episode and --log each name the episode; pass one of them")
    if (episodes := log.parse()) is None:
        if index is not None:
            raise InputError("--log-episode goes with --log FILE")
        return load_episode(stored) if stored else None, None
    index, count = index or 0, f"{len(episodes)} episode(s)"
    if index >= len(episodes):
        raise InputError(f"--log-episode is {index}, and {log.log} has {count}, counted from 0")
    say(f"Read {count} from {log.log}, and took number {index}, counted from 0")
    return episodes[index], episodes


def _drawing_beside() -> AbstractContextManager[None]:
    """A second core loads Matplotlib and draws, while this one loads the method and runs it."""
    from ces.engines.workers import assistant

    return nullcontext() if "matplotlib" in sys.modules else assistant(_load_drawing)


def _load_drawing() -> None:
    import ces.api.storage
    import ces.render.figures.strip
    import ces.sampling.pictures  # noqa: F401


def _steps(text: str) -> list[int]:
    try:
        return [int(step) for step in text.split(",")]
    except ValueError:
        raise InputError(
            f"--frames takes steps with commas between, as in 60,90,120, not {text!r}"
        ) from None
