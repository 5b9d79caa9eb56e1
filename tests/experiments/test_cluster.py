"""A run sent through a cluster executor equals the local one."""

import os
import re
import shutil
from pathlib import Path

import pytest

HERE = Path(__file__).parent
NEEDED = ("slurmctld", "slurmd", "sbatch", "munged", "unshare", "ip")


@pytest.mark.slow
def test_the_slurm_profile_gives_the_local_results(study, toy_config, tmp_path):
    if os.geteuid() or not all(map(shutil.which, NEEDED)):
        pytest.skip("needs root, and Debian's slurmctld, slurmd, slurm-client, munge and iproute2")
    local, cluster = study(tmp_path / "local", toy_config), study(tmp_path / "cluster", toy_config)
    slurm = tmp_path / "slurm"
    apart = ["unshare", "--net", "--uts", "--mount"]
    cluster.command[:0] = [*apart, str(HERE / "one_node_slurm.sh"), str(slurm)]
    # This Slurm keeps no accounts, so jobs are followed with squeue.
    cluster.make(
        *("--profile", "experiments/profiles/slurm", "--slurm-no-account"),
        *("--slurm-status-command", "squeue", "--slurm-init-seconds-before-status-checks", "2"),
        *("--seconds-between-status-checks", "2"),
    )
    local.make()
    assert cluster.results() == local.results()
    jobs = re.findall(
        r"JobState=(\w+) Partition=main TimeLimit=(\d+)", (slurm / "jobs.txt").read_text()
    )
    assert jobs == [("COMPLETED", minutes) for minutes in ("20", "90", "10", "5", "5")]
