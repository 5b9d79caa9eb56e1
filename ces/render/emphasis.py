"""Which words of a "because" stand out: the causes' names, and not their numbers."""

import re
from collections.abc import Sequence
from typing import Literal

Role = Literal["name", "aside", "word"]


def emphasise(because: str, causes: Sequence[str]) -> list[tuple[str, Role]]:
    """The sentence in parts which, joined by spaces, give it back."""
    names = "|".join(map(re.escape, sorted(causes, key=len, reverse=True))) or "(?!)"
    parts = re.findall(rf"({names})(?=\s)|(\([^()]*\),?)(?!\S)|(\S+)", because)
    return [
        (name, "name") if name else (aside, "aside") if aside else (word, "word")
        for name, aside, word in parts
    ]
