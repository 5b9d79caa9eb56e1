"""Content hashes of the code behind a stage, since Snakemake doesn't look inside imports."""

import hashlib
from functools import cache
from pathlib import Path

import grimp

from ces.core.hashing import content_hash
from experiments import ROOT

_BUILT_IN = "ces.envs.builtin"


def code_hash(module: str) -> str:
    files = dependencies(module)
    return content_hash({p.relative_to(ROOT).as_posix(): file_hash(p) for p in files})[:16]


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def dependencies(module: str) -> set[Path]:
    """The files of all our modules that importing this one may load, and their packages' data."""
    upstream = _import_graph().find_upstream_modules(module) | {module}
    stems = [ROOT.joinpath(*name.split(".")) for name in upstream]
    # A folder of bytecode may outlive a package that became a module.
    packages = {stem for stem in stems if (stem / "__init__.py").exists()}
    files = {s / "__init__.py" if s in packages else s.with_suffix(".py") for s in stems}
    # A top-level package's data is agents and configs, which reach each rule through its params.
    return files.union(*(_data(stem) for stem in packages if stem.parent != ROOT))


def _data(folder: Path) -> set[Path]:
    """Templates, graphs and the like, which no import names. A subpackage has its own."""
    found = {path for path in folder.glob("[!._]*") if path.suffix != ".py"}
    inner = [_data(path) for path in found if path.is_dir() and not (path / "__init__.py").exists()]
    return {path for path in found if path.is_file()}.union(*inner)


@cache
def _import_graph() -> grimp.ImportGraph:
    graph = grimp.build_graph(
        "ces", "experiments", exclude_type_checking_imports=True, cache_dir=None
    )
    for module in graph.modules:
        if package := module.rpartition(".")[0]:  # which Python loads first
            graph.add_import(importer=module, imported=package)
    for adapter in graph.find_children(_BUILT_IN):  # they are found by listing the folder
        graph.add_import(importer=_BUILT_IN, imported=adapter)
    return graph
