"""The errors that blame the input, and the warning that lets the work go on."""

import errno
import warnings
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

_FULL = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
_PATH_REMEDIES = {
    errno.ENAMETOOLONG: "choose a shorter path",
    **dict.fromkeys(_FULL, "free some space, or name a place on another disk"),
    errno.EACCES: "change its permissions, or name another place",
}
# The modules that only some work imports, as pip knows them. For any other, such as a user's own
# misspelt module, an install command would be a guess.
_PACKAGES = {
    **{name: name for name in ("captum", "h5py", "imageio", "matplotlib", "minari", "mujoco")},
    **{name: name for name in ("numba", "pandas", "scipy", "seaborn", "shap", "torch")},
    "ale_py": "ale-py",
    "Box2D": "box2d",
    "cv2": "opencv-python-headless",
    "highway_env": "highway-env",
    "pygame": "pygame-ce",
    "sb3_contrib": "sb3-contrib",
    "sklearn": "scikit-learn",
    "stable_baselines3": "stable-baselines3",
}


class InputError(ValueError):
    """Bad input. The message names the cause and, where there is one, the remedy."""


class NoAccess(InputError, NotImplementedError):
    """The env doesn't allow this. An explainer that meets it sits the episode out."""


class BudgetError(InputError):
    """The budget is too small for the work to start."""


class Notice(UserWarning):
    """Something the user should know; the work goes on."""


def notify(message: str) -> None:
    warnings.warn(message, Notice, stacklevel=3)


def path_fault(error: OSError) -> str:
    """Why the system refused a path, and the remedy."""
    remedy = _PATH_REMEDIES.get(error.errno or 0, "check the path, or name another")
    return f"{error.strerror}; {remedy}"


def users_fault(error: BaseException) -> str | None:
    """The cause and the remedy, where the user can mend it. None for a fault of our own."""
    remedy = _installing(error)
    if isinstance(error, InputError):
        return f"{error}; {remedy}" if remedy and "pip install" not in str(error) else str(error)
    if isinstance(error, OSError) and error.filename is not None:
        return f"cannot use {error.filename}: {path_fault(error)}"
    if isinstance(error, OSError) and error.errno in _FULL:  # an open file, or standard output
        return f"cannot write the output: {path_fault(error)}"
    return remedy and f"a package that this needs is missing; {remedy}"


def _installing(error: BaseException | None) -> str | None:
    """How to get the package whose absence led to this error. Libraries rewrap such errors."""
    if isinstance(error, ModuleNotFoundError):
        package = _PACKAGES.get((error.name or "").partition(".")[0])
        return package and f"install it with: pip install {package}"
    return _installing(error.__cause__) if error else None


def refusal(subject: str, error: "ValidationError") -> InputError:
    """Turn pydantic's report into one line that names the first few faulty places."""
    faults = []
    for fault in error.errors()[:3]:
        place = ".".join(map(str, fault["loc"]))
        unknown = fault["type"] == "extra_forbidden"
        message = "unknown key" if unknown else fault["msg"].removeprefix("Value error, ")
        faults.append(f"{place}: {message}" if place else message)
    return InputError(f"{subject}: {'; '.join(faults)}")
