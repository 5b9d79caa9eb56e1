"""Typeset paper/main.typ with this run's figures and findings."""

import json
from datetime import datetime
from pathlib import Path

import typst

from ces.files import write_file
from experiments.findings import findings
from experiments.hashing import ROOT


def build(*, provenance: Path, tables: list[Path], figures: list[Path], pdf: Path) -> None:
    """The findings reach Typst as JSON strings, which it never reads as markup."""
    files = {path.name: path.read_bytes() for path in (ROOT / "paper").glob("*.typ")}
    files |= {path.as_posix(): path.read_bytes() for path in figures if path.suffix == ".pdf"}
    files["findings.json"] = json.dumps(findings(provenance.parent)).encode()
    finished = datetime.fromisoformat(json.loads(provenance.read_bytes())["finished"])
    write_file(pdf, typst.compile(files, ignore_system_fonts=True, timestamp=finished))
