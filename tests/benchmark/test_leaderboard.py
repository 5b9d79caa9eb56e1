"""Suite 1: its stored episodes, and its tables."""

import pandas as pd
import pytest

import ces
from ces.benchmark import contest
from ces.benchmark.stored import STORED, episodes_of, read_suite
from ces.benchmark.subjects import benchmark_agent
from ces.render.text.tables import csv_text
from tests.release.programs import keep_one


def test_an_explainer_that_fails_late_loses_only_its_own_row(tmp_path, monkeypatch):
    monkeypatch.setattr(contest, "CONTEST_MEASURES", ["size", "recovery"])
    first = next(episodes_of(STORED, read_suite(STORED).items)).states[0, 0]

    def late(problem):
        assert problem.episode.states[0, 0] == first
        return keep_one(problem)

    explainers = {"mine": keep_one, "late": late}
    board = ces.evaluate(explainers, suite=1, quick=True, groups="generated", out=tmp_path)

    assert board.errors["late"].startswith("on generated-1, seed 10000, it raised AssertionError")
    assert f"{board}\n" == (tmp_path / "leaderboard.txt").read_text()
    assert "mine minus faithful" in str(board) and not (tmp_path / "ranking.csv").exists()
    assert (tmp_path / "leaderboard.png").read_bytes().startswith(b"\x89PNG")
    table = pd.read_csv(tmp_path / "leaderboard.csv")
    table = table[table["cut"].isin(["own", "faithful"]) & (table["metric"] == "cause_recall")]
    recall = table.set_index("method")["value"]
    assert set(recall.index) == {
        "faithful",
        "thesis",
        "shap",
        "lime",
        "occlusion",
        "random",
        "mine",
    }
    assert recall["mine"] > recall["random"] + 0.2


def test_the_stored_episodes_are_their_agents_own():
    items = read_suite(STORED).items
    for item, episode in zip(items, episodes_of(STORED, items), strict=True):
        policy = benchmark_agent(item.subject).open().policy
        assert policy(episode.states[:-1]) == pytest.approx(episode.actions, abs=1e-4)
        assert item.seed >= 10_000 and item.boundaries[-1] == len(episode)


def test_a_name_never_becomes_a_formula():
    assert csv_text(pd.DataFrame({"a": ["=1+1"], "b": [-2.0]})) == "a,b\n'=1+1,-2\n"
