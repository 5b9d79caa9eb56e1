import sys
from pathlib import Path

sys.path.insert(0, workflow.basedir)

from snakemake.persistence import FileBackupMixin

from experiments import lock
from experiments.configuration import find_config, load_config
from experiments.hashing import ROOT
from experiments.plan import Plan, stage_hash, to_json

FILE = find_config(config.get("file", "default"), ROOT)
CONFIG = load_config(FILE)
PLAN = Plan(CONFIG)
PYTHON = sys.executable
RUN = (
    "PYTHONPATH={ROOT:q}${{PYTHONPATH:+:$PYTHONPATH}} {PYTHON:q} -m experiments.job"
    " {params.stage:q} {params.code:q} {params.options:q} {params.files:q} >{log:q} 2>&1"
    " || {{ tail -n 20 {log:q} >&2; exit 1; }}"
)
# Each rule file adds the seals of its jobs, and together they are the target.
SEALS = []

# Snakemake copies an update() output aside, and back if the job fails. On a full disk that would
# put a truncated copy over the good file. Stages replace files atomically, so none is needed.
FileBackupMixin.backup_output = lambda self, path: None
FileBackupMixin.restore_output = lambda self, path: path.exists()


wildcard_constraints:
    agent=r"[\w-]+",
    ablation=r"[\w-]+",
    figure=r"[\w-]+",
    run=r"[\w-]+",
    showcase=r"[\w-]+",


onstart:
    lock.join(Path())


def sealed(job, **files):
    """A rule's outputs. The old files stay until the job has succeeded; its seal does not."""
    return {
        "seal": f"seals/{job}.json",
        **{name: update(path) for name, path in files.items()},
    }


def shown(path, caption):
    """A table that Snakemake's report includes."""
    return report(
        path, caption="caption.rst", category="Tables", labels={"table": caption}
    )


def stage(function, options=dict):
    """A rule's params: the function to call, the hash of its code, and its slice of the config.

    Either argument may be a function of the wildcards, given by name.
    """

    def name(wildcards):
        return function(**wildcards) if callable(function) else function

    return {
        "stage": lambda wildcards: f"experiments.{name(wildcards)}",
        "code": lambda wildcards: stage_hash(f"experiments.{name(wildcards)}"),
        "options": lambda wildcards: to_json(options(**wildcards)),
        "files": lambda wildcards, input, output: to_json(
            [dict(input.items()), dict(output.items())]
        ),
    }
