"""The project's own gate: audit stored episodes with both presets, and hold them to the baseline.

python -m experiments.check             make check
python -m experiments.check --update    make baseline
"""

import argparse
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from ces.auditing.episodes import examine
from ces.auditing.gate import compare
from ces.auditing.scoring import DEFAULT_MEASURES
from ces.benchmark.stored import episodes_of, read_suite
from ces.benchmark.subjects import benchmark_agent
from ces.core.settings import PRESETS, Settings
from ces.formats.audit import Audit, audit_json, read_audit
from ces.formats.files import write_files
from experiments import ROOT
from experiments.command import run_command
from experiments.store import Share, store

BASELINE = ROOT / "results" / "baseline"
PLAN = (Share("gate", "generated-2", 6), Share("gate", "lander-good", 6))


def audit_stored(stored: Path, name: str, settings: Settings) -> Audit:
    """One subject's stored episodes. Frames and backgrounds are worked out afresh."""
    subject = benchmark_agent(name)
    items = [item for item in read_suite(stored).items if item.subject == name]
    episodes = list(episodes_of(stored, items))
    return examine(subject.open(), episodes, settings, DEFAULT_MEASURES, subject.known)[0]


def audits(stored: Path) -> Iterator[tuple[str, Audit]]:
    for share, preset in product(PLAN, PRESETS):
        yield f"{share.subject}-{preset}", audit_stored(stored, share.subject, PRESETS[preset])


def main(*arguments: str) -> int:
    parser = argparse.ArgumentParser(prog="python -m experiments.check", description=__doc__)
    parser.add_argument("--update", action="store_true", help="Make today's scores the baseline.")
    parser.add_argument("--baseline", type=Path, default=BASELINE, metavar="DIR")
    options = parser.parse_args(arguments)
    stored = options.baseline / "episodes"
    if options.update:
        if not stored.exists():  # remove the folder to record other episodes
            store(PLAN, 0, stored)
        write_files({options.baseline / k / "audit.json": audit_json(v) for k, v in audits(stored)})
        print(f"Wrote {options.baseline}. Commit it, and say why the scores moved.")
        return 0
    failed = []
    for name, found in audits(stored):
        comparison = compare(read_audit(options.baseline / name), found)
        print(f"== {name}\n{comparison}\n", flush=True)
        failed += [] if comparison.passed else [name]
    if failed:
        print(f"The gate failed on {', '.join(failed)}. If that is intended, run: make baseline")
    return int(bool(failed))


if __name__ == "__main__":
    run_command(main)
