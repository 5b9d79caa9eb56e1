"""The `ces` command. Each subcommand imports its heavy libraries only when it runs."""

import io
import os
import sys
import traceback
import warnings
from typing import Any

import typer

from ces.cli import audit, diagnose, evaluate, explain, frames, options, why
from ces.core.collector import collect_seldom
from ces.core.errors import Notice, users_fault

app = typer.Typer(
    help="Explain reinforcement-learning episodes, and measure whether the explanations are true.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _command in (
    explain.demo,
    explain.explain,
    diagnose.diagnose,
    audit.audit,
    audit.compare,
    evaluate.evaluate,
    why.why,
    frames.frames,
):
    app.command()(options.with_groups(_command))


def _show_warning(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
    print(f"{'note' if category is Notice else 'warning'}: {message}", file=sys.stderr)


def _run() -> None:
    """Run the command, and write out what it printed while a failure can still be reported."""
    try:
        app(prog_name="ces")
    finally:
        try:
            sys.stdout.flush()
        except OSError as error:
            # Python would try again at exit, print the error itself and change the exit code.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if not isinstance(error, BrokenPipeError):  # the reader wants no more, as `head` does
                raise


def main() -> None:
    """Exit with 0 when done, 1 on a regression, 2 on bad input and 3 on a failure of our own."""
    collect_seldom()
    warnings.showwarning = _show_warning
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as standard error already does
    try:
        _run()
    except Exception as error:
        if message := users_fault(error):
            print("error:", message, *getattr(error, "__notes__", ()), file=sys.stderr)
            sys.exit(2)
        traceback.print_exc()
        print("This is a fault in CES, not in your input. Please report it.", file=sys.stderr)
        sys.exit(3)
