"""The project's own gate: audit stored episodes with both presets, and hold them to the baseline.

python -m experiments.check             make check
python -m experiments.check --update    make baseline
"""

import argparse
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from ces.errors import InputError
from ces.evaluation.audit import examine
from ces.evaluation.findings import Audit, read_audit
from ces.evaluation.gate import compare
from ces.evaluation.sealed import seal
from ces.evaluation.subjects import open_subject
from ces.evaluation.suite import episodes_of, read_suite
from ces.files import write_files
from ces.pipeline import open_subject as open_world
from ces.settings import PRESETS
from experiments.store import Share, store

BASELINE = Path(__file__).parents[1] / "results" / "baseline"
PLAN = (Share("gate", "generated-2", 6), Share("gate", "lander-good", 6))
MEASURES = (
    "size",
    "sufficiency",
    "necessity",
    "replay",
    "effects",
    "shap",
    "fidelity",
    "stability",
    "recovery",
    "faults",
)


def audits(stored: Path, **changes: object) -> Iterator[tuple[str, Audit]]:
    """Each stored subject under each preset. Frames and backgrounds are worked out afresh."""
    items = read_suite(stored).items
    for name in dict.fromkeys(item.subject for item in items):
        subject = open_subject(name)
        world, policy = open_world(subject.agent, subject.env, subject.env_kwargs)
        episodes = list(episodes_of(stored, [item for item in items if item.subject == name]))
        for preset, settings in PRESETS.items():
            found, _ = examine(
                world, policy, episodes, settings.replace(**changes), MEASURES, subject.known
            )
            yield f"{name}-{preset}", found


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m experiments.check", description=__doc__)
    parser.add_argument("--update", action="store_true", help="Make today's scores the baseline.")
    parser.add_argument("--baseline", type=Path, default=BASELINE, metavar="DIR")
    options = parser.parse_args(arguments)
    stored = options.baseline / "episodes"
    if options.update:
        if not stored.exists():
            store(PLAN, 0, stored)
        write_files({options.baseline / k / "audit.json": seal(v) for k, v in audits(stored)})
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
    try:
        sys.exit(main())
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
