"""Tables of a game's outcomes, which save repeating its rollouts."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ces.core.errors import InputError, notify
from ces.formats.files import pack_arrays, read_arrays, write_file
from ces.games.game import ALL, Game, Outcomes, all_masks, to_subsets

FORMAT = 1


class TableGame:
    """A game whose full table is built once all masks are asked for, and is kept at `path`.

    Until then, requests are passed on to the game.
    """

    def __init__(self, game: Game, path: Path | None = None) -> None:
        self.game, self.layout, self.path = game, game.layout, path
        self._table: Outcomes | None = None

    def evaluate(self, masks: np.ndarray, samples: slice = ALL) -> Outcomes:
        live = self.layout.live
        subsets = to_subsets(masks[:, live])
        if (
            self._table is None
            and samples == ALL
            and len(np.unique(subsets)) == 2 ** int(live.sum())
        ):
            self._table = self._load() or self._build()
        if self._table is None:
            _, first, rows = np.unique(subsets, return_index=True, return_inverse=True)
            outcomes = self.game.evaluate(masks[first], samples)
        else:
            outcomes, rows = Outcomes(*(part[:, samples] for part in self._table)), subsets
        return Outcomes(outcomes.values[rows], outcomes.valid[rows])

    def _build(self) -> Outcomes:
        live = self.layout.live
        masks = np.ones((2 ** int(live.sum()), len(live)), bool)
        masks[:, live] = all_masks(int(live.sum()))
        table = self.game.evaluate(masks)
        if self.path is not None:
            write_file(self.path, pack_arrays("table", FORMAT, {}, table._asdict(), compress=False))
        return table

    def _load(self) -> Outcomes | None:
        if self.path is None or not self.path.exists():
            return None
        try:
            arrays = read_arrays(self.path, "table", FORMAT)[1]
        except InputError as error:
            notify(f"{error}; building it again")
            return None
        return Outcomes(arrays["values"], arrays["valid"])


class PartialTable:
    """A game on the first `samples` of the background, in which no rollout is made twice.

    The background's samples are in random order, so any first few are a fair draw.
    """

    def __init__(self, game: Game, samples: int) -> None:
        self.game = game
        self._rows: dict[int, Outcomes] = {}
        self.resize(samples)

    def resize(self, samples: int) -> None:
        self.layout = replace(self.game.layout, samples=min(samples, self.game.layout.samples))

    def evaluate(self, masks: np.ndarray, samples: slice = ALL) -> Outcomes:
        wanted, subsets = self.layout.samples, to_subsets(masks[:, self.layout.live]).tolist()
        known = np.array([self._known(subset) for subset in subsets])
        first = np.isin(np.arange(len(masks)), np.unique(subsets, return_index=True)[1])
        for count in np.unique(known[known < wanted]).tolist():
            rows = np.flatnonzero(first & (known == count))
            outcomes = self.game.evaluate(masks[rows], slice(count, wanted))
            for row, *parts in zip(rows, *outcomes, strict=True):
                if count:
                    parts = list(
                        map(np.concatenate, zip(self._rows[subsets[row]], parts, strict=True))
                    )
                self._rows[subsets[row]] = Outcomes(*parts)
        found = zip(*(self._rows[subset] for subset in subsets), strict=True)
        return Outcomes(*(np.array([row[:wanted][samples] for row in part]) for part in found))

    def _known(self, subset: int) -> int:
        return len(self._rows[subset].valid) if subset in self._rows else 0
