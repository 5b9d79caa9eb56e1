"""Real runs through Snakemake, and the faults that they must survive."""

import json
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest

import ces

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def finished(study, toy_config, tmp_path_factory):
    done = study(tmp_path_factory.mktemp("finished"), toy_config)
    assert "100%" in done.make()
    return done


def planned(run):
    """The rules that `make` would run now."""
    stats = run.make("--dry-run").rpartition("Job stats:")[2]
    return set(re.findall(r"^([a-z_]+) +\d+$", stats, re.M)) - {"all", "total"}


def wait_for(path, process):
    while not list(path.parent.glob(path.name)):
        assert process.poll() is None, process.communicate()[0]
        time.sleep(0.01)


def kill(process):
    """The whole process group that `Study.start` made, and then wait until it has gone."""
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    time.sleep(0.5)


@pytest.mark.slow
def test_a_tiny_run_really_trains_and_explains_its_own_agent(study, tmp_path):
    (tmp_path / "runs.yaml").write_text(
        "tiny: {env: Pendulum-v1, algorithm: PPO, steps: 128, evaluation_episodes: 1,"
        " settings: {n_steps: 64, n_epochs: 1}, release: {tiny-good: final}}"
    )
    run = study(
        tmp_path,
        "training: runs.yaml\n"
        "settings: {background: 4, background_episodes: 2, draws: 10, frame_solver: exact}\n"
        "leaderboard: {tiny: {agents: [tiny-good], episodes: 1}}",
    )
    run.make()
    assert json.loads((run.run / "agents/tiny-good.json").read_text())["checkpoint"] == 128
    told = json.loads((run.run / "scores/agents/tiny-good.thesis.jsonl").read_text())
    assert (told["agent"], told["env"], told["seed"]) == ("tiny-good", "Pendulum-v1", 10_000)
    board = pd.read_csv(run.run / "tables/leaderboard.csv").query("metric == 'return'")
    assert dict(zip(board["method"], board["value"], strict=True)) == pytest.approx(
        {"faithful": told["return"], "thesis": told["return"]}, rel=1e-5
    )


def test_the_thesiss_stages_run_on_a_small_agent(study, tmp_path):
    agent = "mountaincar-continuous-good"
    run = study(
        tmp_path,
        "first_seed: 0\n"
        "settings: {background: 4, background_episodes: 2, draws: 10, frame_solver: exact}\n"
        "solvers: {signals: 1, max_frames: 3, budget: 50}\n"
        f"showcase: {{good: {agent}, poor: {agent}, poor_penalty: 0.5, shap_episodes: 1,"
        " penalties: [0.01, 100]}",
    )
    run.make("figures/3-5-solvers.png", "figures/4-1-penalties.png", "explanations/good.txt")
    fits = pd.read_csv(run.run / "figures/3-5-solvers.csv")
    assert len(fits) == 2 * 5 * 2  # numbers of frames, solvers and efforts
    assert fits["excess"].min() > -1e-9 and fits.query("solver == 'exact'")["optimal"].all()
    assert fits.query("effort == 'equal'")["evaluations"].max() == 50
    pieces = pd.read_csv(run.run / "figures/4-1-penalties.csv").groupby("panel")["piece"].nunique()
    assert pieces.to_dict() == {"c_D = 0.01": 8, "c_D = 100": 1}
    told = ces.load(run.run / "explanations/good.json")
    assert (told.agent, told.total_reward > 80, bool(told.pictures)) == (agent, True, True)
    assert (run.run / "explanations/good.txt").read_text() == f"{told}\n"


def test_a_second_run_does_nothing(finished):
    before = {path: path.stat().st_mtime_ns for path in finished.run.glob("[!.]*/**/*")}
    assert "Nothing to be done" in finished.make()
    assert {path: path.stat().st_mtime_ns for path in before} == before


@pytest.mark.slow
def test_a_run_killed_again_and_again_resumes_to_the_same_results(
    finished, study, toy_config, tmp_path
):
    run = study(tmp_path, toy_config)
    for moment in ("logs/record-*", "pools/*.npz", "logs/ablate-*", "seals/ablations.json"):
        process = run.start()
        wait_for(run.run / moment, process)
        kill(process)
    (draft := run.run / "tables/.ablations.csv.0.tmp").touch()
    run.make("--cores", "2")
    assert not draft.exists()
    assert run.results() == finished.results()


def test_results_are_the_same_on_two_threads(finished, study, toy_config, tmp_path):
    run = study(tmp_path, toy_config)
    scores = "scores/ablations/price.csv"
    run.make(scores, "--cores", "2", "--set-threads", "ablate=2", "record=2")
    assert run.results()[scores] == finished.results()[scores]


def test_the_lock_of_a_live_run_is_never_taken(study, toy_config, tmp_path):
    run = study(tmp_path, toy_config)
    process = run.start()
    try:
        wait_for(run.run / "pools/*.npz", process)
        wait_for(run.run / "logs/ablate-*", process)
        wait_for(run.run.parent / "cache/*.npz", process)
        os.killpg(process.pid, signal.SIGSTOP)
        assert "still alive" in run.make(status=2)
        process.kill()  # Snakemake alone: its job lives on, and could still write
        process.wait()
        assert "still alive" in run.make(status=2)
    finally:
        kill(process)


def test_altered_and_truncated_files_are_noticed_and_made_again(finished, tmp_path):
    run = finished.copy(tmp_path / "copy")
    scores, picture = run.run / "scores/ablations/price.csv", run.run / "figures/ablations.png"
    for path, content in ((scores, scores.read_bytes().replace(b"1", b"2")), (picture, b"\x89PNG")):
        before = path.stat()
        path.write_bytes(content)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    tables = list(run.run.parent.glob("cache/*.npz"))
    assert tables
    for table in tables:
        table.write_bytes(table.read_bytes()[:-100])
    output = run.make()
    assert "price.csv is missing or altered" in output
    assert "ablations.png is missing or altered" in output
    assert run.results() == finished.results()


def test_a_job_refuses_an_input_that_was_altered_during_the_run(finished, tmp_path):
    run = finished.copy(tmp_path / "copy")
    with (run.run / "scores/ablations/price.csv").open("a") as file:
        file.write("price,0.05,True,0,7,edges,1,1,1\n")
    files = [{"scores": ["scores/ablations/price.csv"]}, {"table": "new.csv", "seal": "new.json"}]
    stage = "experiments.stages.summaries:ablations"
    result = subprocess.run(
        [sys.executable, "-m", "experiments.job", stage, "", "{}", json.dumps(files)],
        cwd=run.run,
        env={**os.environ, "PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 2
    assert "price.csv is not as its job left it" in result.stderr
    assert not (run.run / "new.csv").exists()


def test_a_full_disk_fails_the_run_and_leaves_no_partial_result(finished, tmp_path):
    run = finished.copy(tmp_path / "copy")
    run.config.write_text(run.config.read_text() + "panels: {ablations: [edges, nodes]}")
    room = len(finished.results()["figures/ablations.png"]) // 3

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    assert "cannot write" in run.make(status=1, preexec_fn=fill_disk)
    assert run.results() == {k: v for k, v in finished.results().items() if "figures/" not in k}
    assert planned(run) == {"figure", "provenance"}


@pytest.mark.slow
def test_editing_a_module_reruns_the_rules_that_depend_on_it_and_no_others(finished, tmp_path):
    root = tmp_path / "checkout"
    for package in ("ces", "experiments"):
        shutil.copytree(ROOT / package, root / package, ignore=shutil.ignore_patterns("*.nb?"))
    shutil.copy(ROOT / "Snakefile", root)
    run = finished.copy(tmp_path / "copy", root)
    drawn = {"figure", "provenance"}
    for module, rules in {
        "ces/api/why.py": set(),
        "ces/render/text/narrative.py": set(),
        "experiments/figures/forest.py": drawn,
        "experiments/stages/summaries.py": {"ablations", *drawn},
        "experiments/ablation/readings.py": {"ablate", "ablations", *drawn},
        "ces/sampling/recording.py": {"record", "ablate", "ablations", *drawn},
    }.items():
        source = (root / module).read_text()
        (root / module).write_text(source + "EDITED = True\n")
        assert planned(run) == rules, module
        (root / module).write_text(source)


def test_a_bad_config_is_one_line_and_starts_nothing(study, tmp_path):
    run = study(tmp_path, "ablations: {mine: {vary: agent, values: [lander-god]}}")
    output = run.make(status=2)
    assert output.startswith("error: 'lander-god' is neither released nor trained")
    assert len(output.splitlines()) == 1
    assert not run.run.exists()


@pytest.mark.slow
def test_the_guides_ablation_runs_and_reuses_cached_tables(study, tmp_path):
    guide = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/ablations.md").read_text(), re.S)[1]
    small = "ablation_defaults: {episodes: 1, settings: {background: 4}}\n"
    run = study(tmp_path, guide + small)
    run.make()
    sizes = pd.read_csv(run.run / "figures/ablations.csv").query("metric == 'cause_size'")
    assert sizes["value"].iloc[0] > sizes["value"].iloc[-1]

    def tables():
        return {path: path.stat().st_mtime_ns for path in run.run.parent.glob("cache/*")}

    before, other = tables(), tmp_path / "other.yaml"
    other.write_text(small + "ablations: {nodes: {vary: node_price, values: [0, 0.1]}}")
    run.command[-1] = str(other)
    run.make("scores/ablations/nodes.csv")
    assert (run.run.parent / "other/scores/ablations/nodes.csv").exists()
    assert tables() == before != {}


@pytest.mark.slow
def test_the_whole_study_builds_its_paper_and_report_in_miniature(study, tmp_path):
    run = study(tmp_path, f"extends: {json.dumps(str(Path(__file__).parent / 'miniature.yaml'))}")
    run.make("--cores", "2")
    pages = len(re.findall(rb"/Type\s*/Page\b", (run.run / "paper.pdf").read_bytes()))
    assert 6 <= pages <= 15
    run.make("--report", "report.html")
    assert "4-4-good-explanation" in (run.run / "report.html").read_text()
