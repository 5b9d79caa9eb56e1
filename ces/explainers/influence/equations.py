"""Structural equations, which give a state at step t + 1 from its parents at step t."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPRegressor
from sklearn.tree import DecisionTreeRegressor

from ces.core.errors import InputError
from ces.core.features import columns_of
from ces.core.variables import Variable

REGRESSORS: dict[str, Callable[[], Any]] = {
    "linear": lambda: Ridge(alpha=1e-6),  # just enough to share out a one-hot block's constant
    "tree": lambda: DecisionTreeRegressor(random_state=0),
    "mlp": lambda: MLPRegressor(
        hidden_layer_sizes=(24,), activation="tanh", solver="lbfgs", tol=1e-7, random_state=0
    ),
}
_GOOD_ENOUGH = 1e-3  # the relative squared error at which "auto" looks no further
_FEWEST_TO_COMPARE = 50


@dataclass(frozen=True, eq=False)
class Regression:
    """A fitted estimator, which sees standardised inputs and targets."""

    kind: str
    estimator: Any
    centres: tuple[np.ndarray, np.ndarray]
    """Of the inputs, then of the targets."""
    scales: tuple[np.ndarray, np.ndarray]

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """(n, inputs) -> (n, targets)."""
        # A long rollout of an unstable equation must not overflow a tree's float32.
        standard = ((inputs - self.centres[0]) / self.scales[0]).clip(-1e12, 1e12)
        if self.kind == "linear":  # scikit-learn's checks would cost a rollout 20 times this
            outputs = standard @ self.estimator.coef_.T + self.estimator.intercept_
        else:
            outputs = self.estimator.predict(standard)
        return outputs.reshape(len(inputs), -1) * self.scales[1] + self.centres[1]

    def coefficients(self) -> tuple[float, np.ndarray]:
        """If linear: the intercept and slopes (inputs,) of its first target, in raw units."""
        slopes = np.atleast_2d(self.estimator.coef_)[0] * self.scales[1][0] / self.scales[0]
        return float(self(np.zeros((1, len(slopes))))[0, 0]), slopes


def require_regressor(kind: str) -> None:
    if kind not in ("auto", *REGRESSORS):
        raise InputError(f"unknown regressor {kind!r}; use auto, {', '.join(REGRESSORS)}")


def regress(
    kind: str, inputs: np.ndarray, targets: np.ndarray, *, changes: bool = False
) -> Regression:
    """(n, inputs), (n, targets). "auto" takes the simplest regressor that does the job.

    Its errors count against the targets' spread or, where they are `changes`, against their size.
    """
    if kind == "auto":
        size = np.sqrt(np.mean(targets**2)) if changes else 0.0
        kind = _choose(inputs, targets, np.maximum(size, _scale(targets)))
    centres = inputs.mean(axis=0), targets.mean(axis=0)
    scales = _scale(inputs), _scale(targets)
    standard = (targets - centres[1]) / scales[1]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        estimator = REGRESSORS[kind]().fit(
            (inputs - centres[0]) / scales[0], standard if targets.shape[1] > 1 else standard[:, 0]
        )
    return Regression(kind, estimator, centres, scales)


def _choose(inputs: np.ndarray, targets: np.ndarray, unit: np.ndarray) -> str:
    """Judged on every fourth row. A less readable regressor has to halve the error."""
    best, least = "linear", np.inf
    if len(inputs) < _FEWEST_TO_COMPARE:
        return best
    held = np.arange(len(inputs)) % 4 == 0
    for kind in REGRESSORS:
        misses = regress(kind, inputs[~held], targets[~held])(inputs[held]) - targets[held]
        if (error := np.mean((misses / unit) ** 2)) < least / 2:
            best, least = kind, error
        if least < _GOOD_ENOUGH:
            break
    return best


def _scale(columns: np.ndarray) -> np.ndarray:
    """Standard deviations, and 1 for a column that only rounding moves."""
    spread = columns.std(axis=0)
    return np.where(spread > 1e-12 * np.abs(columns).max(axis=0), spread, 1.0)


@dataclass(frozen=True, eq=False)
class Equation:
    """Its rows are laid out as `joined` gives them. A group's equation gives all its members."""

    variables: tuple[Variable, ...]
    child: int
    parents: tuple[int, ...]
    regression: Regression
    samples: int

    @classmethod
    def fit(
        cls,
        variables: tuple[Variable, ...],
        child: int,
        parents: tuple[int, ...],
        rows: np.ndarray,
        following: np.ndarray,
        regressor: str,
    ) -> "Equation":
        """`following` (n, columns of the child) holds its next values."""
        variable = variables[child]
        if changes := _learns_change(variables, child, parents):
            targets = variable.difference(following, rows[:, columns_of(variables, child)])
        else:
            targets = variable.encode(following).reshape(len(rows), -1)
        regression = regress(regressor, _inputs(variables, parents, rows), targets, changes=changes)
        return cls(variables, child, parents, regression, len(rows))

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """(n, columns) -> (n, columns of the child)."""
        outputs = self.regression(_inputs(self.variables, self.parents, rows))
        kind = self.variables[self.child].kind
        if _learns_change(self.variables, self.child, self.parents):
            return rows[:, columns_of(self.variables, self.child)] + outputs
        if kind == "categorical":
            return outputs.argmax(axis=1, keepdims=True).astype(float)
        return np.arctan2(outputs[:, 1:], outputs[:, :1]) if kind == "angle" else outputs

    def __str__(self) -> str:
        """With its coefficients, where it is linear in numbers."""
        child, parents = self.variables[self.child], [self.variables[i] for i in self.parents]
        change = _learns_change(self.variables, self.child, self.parents)
        start = f"{child.name}′ = {f'{child.name} + ' if change else ''}"
        numeric = (change or child.kind == "continuous") and not child.members
        if self.regression.kind != "linear" or not numeric:
            return f"{start}{self.regression.kind}({', '.join(v.name for v in parents)})"
        intercept, slopes = self.regression.coefficients()
        columns = [name for variable in parents for name in _column_names(variable)]
        # Leave out the terms that move the result by under a thousandth of the largest.
        sizes = np.abs([intercept, *(slopes * self.regression.scales[0])])
        terms = [f"{intercept:.3g}", *map("{:.3g}·{}".format, slopes, columns)]
        kept = [term for term, size in zip(terms, sizes, strict=False) if size > 1e-3 * sizes.max()]
        return (start + (" + ".join(kept) or "0")).replace(" + -", " − ")


def _learns_change(variables: Sequence[Variable], child: int, parents: Sequence[int]) -> bool:
    """A step is small beside a state's range, so a state that reads itself learns the step."""
    return child in parents and variables[child].kind != "categorical"


def _inputs(variables: Sequence[Variable], parents: Sequence[int], rows: np.ndarray) -> np.ndarray:
    """(n, columns); one column of zeros for an equation that is a constant."""
    columns = [
        variables[i].encode(rows[:, columns_of(variables, i)]).reshape(len(rows), -1)
        * (np.sqrt(2) if variables[i].kind == "categorical" else 1)
        for i in parents
    ]
    return np.concatenate(columns or [np.zeros((len(rows), 1))], axis=1)


def _column_names(variable: Variable) -> list[str]:
    if variable.members:
        return [f"{variable.name}[{i}]" for i in range(len(variable.members))]
    if variable.kind == "angle":
        return [f"cos({variable.name})", f"sin({variable.name})"]
    return [f"[{variable.name} is {label}]" for label in variable.labels] or [variable.name]
