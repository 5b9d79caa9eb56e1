"""Content hashes of the code behind a stage, since Snakemake doesn't look inside imports."""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = ("ces", "experiments")
# The agents are hashed one by one, by the rules that use them.
UNHASHED_DATA = ("ces.pretrained",)


def code_hash(module: str, *, skip: tuple[str, ...] = ()) -> str:
    """A digest of every file that `module` depends on, leaving out the packages in `skip`."""
    digest = hashlib.sha256()
    for path in dependencies(module, skip):
        digest.update(f"{path.relative_to(ROOT).as_posix()} {file_hash(path)}\n".encode())
    return digest.hexdigest()[:16]


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def dependencies(module: str, skip: tuple[str, ...] = ()) -> list[Path]:
    """The module, all of our modules that it imports, however indirectly, and their data files."""
    files: set[Path] = set()
    seen, waiting = set(), [module]
    while waiting:
        name = waiting.pop()
        source = _source(name)
        if name in seen or source is None or f"{name}.".startswith(tuple(f"{s}." for s in skip)):
            continue
        seen.add(name)
        files.add(source)
        if source.name == "__init__.py" and name not in PACKAGES + UNHASHED_DATA:
            files.update(_data(source.parent))
            if "importlib.import_module" in _imports(source):  # it loads its modules by name
                waiting += [f"{name}.{path.stem}" for path in source.parent.glob("[!_]*.py")]
        waiting += [name.rpartition(".")[0], *_imports(source)]
    return sorted(files)


def _source(name: str) -> Path | None:
    parts = name.split(".")
    if parts[0] not in PACKAGES:
        return None
    stem = ROOT.joinpath(*parts)
    return next((p for p in (stem / "__init__.py", stem.with_suffix(".py")) if p.is_file()), None)


def _data(package: Path) -> Iterator[Path]:
    """A package's templates, graphs and the like, which no import statement names."""
    for suffix in ("json", "yaml", "npz", "html", "css", "js", "j2"):
        yield from package.rglob(f"*.{suffix}")


@cache
def _imports(source: Path) -> list[str]:
    """Every name that may be a module, from imports at any depth but those only a typer reads."""
    names: list[str] = []
    package = source.relative_to(ROOT).parts[:-1]
    waiting: list[ast.AST] = [ast.parse(source.read_bytes(), source)]
    while waiting:
        match node := waiting.pop():
            case ast.If(test=ast.Name(id="TYPE_CHECKING")):
                waiting += node.orelse
            case ast.Import():
                names += [alias.name for alias in node.names]
            case ast.ImportFrom():
                above = package[: len(package) + 1 - node.level] if node.level else ()
                origin = ".".join([*above, *filter(None, [node.module])])
                names += [origin, *(f"{origin}.{alias.name}" for alias in node.names)]
            case _:
                waiting += ast.iter_child_nodes(node)
    return names
