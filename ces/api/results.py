"""The explanation that users get: the value, and the ways to show it."""

from typing import TYPE_CHECKING

from ces.core.records import explanation as values
from ces.render.text.narrative import tell

# Pandas, matplotlib and the page's templates are slow to import, so each waits until it is needed.
if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_EDGE_COLUMNS = {
    "frame": "int64",
    "kind": "object",
    "source": "object",
    "target": "object",
    "strength": "float64",
    "confidence": "float64",
    "weak": "bool",
    "start": "int64",
    "stop": "int64",
    "seen_start": "Int64",
    "seen_stop": "Int64",
}


class Explanation(values.Explanation):
    """``print`` it to read it, show it in a notebook, or pass it to `ces.save`."""

    def __str__(self) -> str:
        return tell(self)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each edge. `frame` indexes `frames`, and `kind` is "cause" or "parent".

        A cause was observed from `seen_start` up to but not including `seen_stop`. For an agent
        with no memory, those are the frame's own steps. A parent has none.
        """
        import pandas as pd

        rows = [
            {"frame": index, "start": frame.start, "stop": frame.stop, **dict(edge)}
            | (
                {"seen_start": frame.start, "seen_stop": frame.stop}
                if edge.kind == "cause" and edge.seen_stop is None
                else {}
            )
            for index, frame in enumerate(self.frames)
            for edge in frame.edges
        ]
        return pd.DataFrame(rows, columns=list(_EDGE_COLUMNS)).astype(_EDGE_COLUMNS)

    def plot(self, *, detail: str = "normal") -> "Figure":
        """The comic strip, as a matplotlib figure."""
        from ces.render.figures.strip import comic_strip
        from ces.render.figures.style import lend_fonts

        return lend_fonts(comic_strip(self, detail))

    def _repr_html_(self) -> str:
        from ces.render.pages.explanation import explanation_page
        from ces.render.pages.notebook import embed

        return embed(explanation_page(self), f"Explanation of {self.agent} in {self.env}")


def presented(explanation: values.Explanation) -> Explanation:
    return Explanation.model_construct(explanation.model_fields_set, **dict(explanation))
