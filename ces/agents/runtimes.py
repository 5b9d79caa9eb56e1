"""Run an ONNX file, a TorchScript file or a live torch module on numpy arrays."""

import copy
import io
import sys
import warnings
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np

from ces.core.errors import InputError
from ces.core.hashing import content_hash
from ces.envs.spaces import Batch
from ces.formats.files import read_file

Outputs = dict[str, np.ndarray]
"""A network's outputs in their own order, by name or else by number."""

_ONNX_TYPES = {"tensor(float)": "float32", "tensor(double)": "float64"}
_SB3_ACTORS = ("latent_pi.", "actor.mu.")  # in the names of SAC's, TQC's and TD3's weights


class OnnxRuntime:
    takes_memory = False  # a recurrent state would be an input that no observation fills

    def __init__(self, path: Path) -> None:
        content = read_file(path)
        try:
            import onnxruntime
        except ImportError:
            raise InputError(f"{path} needs another package: pip install onnxruntime") from None
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1  # so that sums repeat
        options.log_severity_level = 4  # a failure is raised, so it needn't be printed too
        try:
            # It is opened by its path, since its weights may lie in another file beside it.
            self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors have no common base
            raise InputError(f"onnxruntime can't load {path}: {error}") from error
        self._inputs = self._session.get_inputs()
        self._names = [output.name for output in self._session.get_outputs()]
        if not self._inputs:
            raise InputError(f"{path} has no input, so it is no policy")
        first, *rest = self._inputs[0].shape or [None]
        self.batch_size = first if rest and isinstance(first, int) else None
        self.is_sb3_actor = any(name.encode() in content for name in _SB3_ACTORS)
        beside = sorted(path.parent.glob(f"{path.name}?data"))
        self.digest = content_hash(content, *map(read_file, beside))

    def __call__(self, batch: Batch) -> Outputs:
        names = [spec.name for spec in self._inputs]
        if not isinstance(batch, Mapping):
            batch = {names[0]: batch}
        if missing := [name for name in names if name not in batch]:
            raise ValueError(
                f"its input {missing[0]!r} is no part of the observation. Name the inputs after "
                "the keys of a Dict space; for a recurrent state or a mask, pass a function"
            )
        feed = {spec.name: _as_declared(batch[spec.name], spec) for spec in self._inputs}
        return dict(zip(self._names, map(np.asarray, self._session.run(None, feed)), strict=True))


def _as_declared(array: np.ndarray, spec: Any) -> np.ndarray:
    """Cast to the input's type, and add or drop axes of length 1 to fit its shape."""
    array = array.astype(_ONNX_TYPES.get(spec.type, spec.type[len("tensor(") : -1]))
    shape = [size if isinstance(size, int) else -1 for size in spec.shape]
    if array.ndim == len(shape) or shape.count(-1) > 1:
        return array
    wanted = [size for size in shape if size not in (1, -1)]
    given = [size for size in array.shape[-1 in shape :] if size != 1]
    return array.reshape(shape) if wanted == given else array


class TorchRuntime:
    """Runs a private copy in evaluation mode, so the user's module is left as it is."""

    batch_size = None

    def __init__(self, module: Any) -> None:
        import torch

        try:
            self.module = copy.deepcopy(module).cpu().eval()
        except Exception as error:  # the module may hold anything
            raise InputError(
                f"the torch module can't be copied ({type(error).__name__}: {error}); pass a "
                "function that calls it"
            ) from error
        weights = self.module.state_dict()
        floats = [tensor.dtype for tensor in weights.values() if tensor.is_floating_point()]
        self._dtype = floats[0] if floats else torch.float32
        self.is_sb3_actor = any(part in name for name in weights for part in _SB3_ACTORS)
        forward = self.module.forward
        schema = getattr(forward, "schema", None)  # TorchScript's, which lists self too
        names = (
            [a.name for a in schema.arguments[1:]] if schema else [*signature(forward).parameters]
        )
        has_rnn = any("weight_hh" in name for name in weights)
        self.takes_memory = "memory" in names or (has_rnn and len(names) > 1)
        self.digest = content_hash(repr(self.module), *map(_to_numpy, weights.values()))

    def __call__(self, batch: Batch) -> Outputs:
        import torch

        def tensor(array: np.ndarray) -> Any:
            return torch.tensor(array, dtype=self._dtype if array.dtype.kind == "f" else None)

        is_dict = isinstance(batch, Mapping)
        with torch.no_grad():
            answer = self.module(
                {k: tensor(x) for k, x in batch.items()} if is_dict else tensor(batch)
            )
            if not isinstance(answer, Mapping):
                answer = dict(enumerate(answer if isinstance(answer, tuple | list) else [answer]))
            parts = {str(name): _likeliest(part) for name, part in answer.items()}
        return {name: _to_numpy(part) for name, part in parts.items() if torch.is_tensor(part)}


def _likeliest(output: Any) -> Any:
    """A distribution stands for its logits if it has any, and else for its mode."""
    from torch import distributions

    if isinstance(output, distributions.Categorical):
        return output.logits
    return output.mode if isinstance(output, distributions.Distribution) else output


def _to_numpy(tensor: Any) -> np.ndarray:
    is_half = tensor.is_floating_point() and tensor.element_size() < 4
    return (tensor.float() if is_half else tensor).detach().numpy()


def is_torch_module(thing: Any) -> bool:
    """A module with a ``__call__`` of its own is an ordinary function, and doesn't count."""
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(thing, torch.nn.Module):
        return False
    return type(thing).__call__ is torch.nn.Module.__call__


def is_torchscript(path: Path) -> bool:
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return any(name.endswith("/constants.pkl") for name in archive.namelist())
    return False


def read_torchscript(path: Path, trust_pickle: bool) -> TorchRuntime:
    if not trust_pickle:
        raise InputError(
            f"{path} is TorchScript, and loading that runs the code in it; if you trust the file, "
            "pass --trust-pickle (trust_pickle=True), or else export the policy to ONNX"
        )
    import torch

    content = read_file(path)
    try:
        with warnings.catch_warnings(action="ignore"):  # torch calls TorchScript deprecated
            runtime = TorchRuntime(torch.jit.load(io.BytesIO(content), "cpu"))
    except RuntimeError as error:
        raise InputError(f"torch can't load {path}: {error}") from error
    runtime.digest = content_hash(content)  # which covers its code too
    return runtime
