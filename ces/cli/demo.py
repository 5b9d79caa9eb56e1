"""`ces demo`."""

from ces.cli import options
from ces.cli.explain import explain


def demo(out: options.OptionalOut = None, detail: options.Detail = "normal") -> None:
    """Explain a landing by the released lunar lander. Needs no arguments."""
    explain("lander-good", out=out, detail=detail)
