"""Publish a finished run: ``python -m experiments.reference RUN DESTINATION PAGE [README]``."""

import re
import shutil
from pathlib import Path

from ces.core.errors import InputError
from ces.formats.files import read_file, write_files
from experiments import ROOT
from experiments.command import run_command
from experiments.findings import findings
from experiments.findings.data import RunResults, Table
from experiments.safeguards.seals import fingerprint, require_sealed

LIMIT = 15_000_000
_PUBLISHED = re.compile(r"tables/|figures/|explanations/.*\.txt")
_HEADLINES = re.compile(r"(?<=<!-- headlines -->\n).*(?=<!-- end of headlines -->)", re.S)


def publish(run: str, destination: str, page: str, readme: str | None = None) -> None:
    """Replace `destination` by the run's results. Rewrite `page`, and the README's headlines."""
    source, target = Path(run), Path(destination)
    if not (source / "paper.pdf").exists():
        raise InputError(f"{source} holds no finished run; run `make full` first")
    require_sealed(source, ["provenance.json", "paper.pdf"])
    # The provenance lists this run's files. The folder may also hold those of an earlier config.
    jobs = RunResults(source).provenance["jobs"].values()
    hashes = {name: digest for job in jobs for name, digest in job["files"].items()}
    names = [name for name in hashes if _PUBLISHED.match(name)]
    if changed := [name for name in names if fingerprint(source / name) != hashes[name]]:
        raise InputError(
            f"{source / changed[0]} differs from the provenance; run `make full` again"
        )
    contents = {name: read_file(source / name) for name in [*names, "paper.pdf", "provenance.json"]}
    if (size := sum(map(len, contents.values()))) > LIMIT:
        raise InputError(f"the results take {size:,} bytes, and the limit is {LIMIT:,}")

    draft = target.with_name(f".{target.name}.draft")
    shutil.rmtree(draft, ignore_errors=True)
    write_files({draft / name: content for name, content in contents.items()})
    texts = {Path(page): results_page(draft)}
    if readme:
        texts[Path(readme)] = with_headlines(read_file(Path(readme)).decode(), draft)
    shutil.rmtree(target, ignore_errors=True)
    draft.rename(target)
    write_files(texts)
    print(f"Copied {len(contents)} files ({size / 1e6:.1f} MB) to {target}, and wrote {page}.")


def results_page(folder: Path) -> str:
    """docs/results.md."""
    return _filled("results.md", folder)


def with_headlines(readme: str, folder: Path) -> str:
    """The README, with this run's figures between its two marks."""
    return _HEADLINES.sub(lambda _: _filled("headlines.md", folder), readme)


def _filled(template: str, folder: Path) -> str:
    """A template from paper/, with each {name} replaced by that finding."""
    found = {
        name: _markdown(one) if isinstance(one, Table) else one
        for name, one in findings(folder).items()
    }
    return (ROOT / "paper" / template).read_text(encoding="utf-8").format_map(found)


def _markdown(table: Table) -> str:
    rows = [table.header, ["---"] * len(table.header), *table.rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows).replace("*", r"\*")


if __name__ == "__main__":
    run_command(publish)
