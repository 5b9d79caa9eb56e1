import re
from pathlib import Path

import pytest

import ces
from ces.core.settings import resolve_settings


def test_the_thesis_preset_has_the_published_constants():
    s = ces.Settings.preset("thesis")
    assert (s.c_act, s.c_effect, s.c_g, s.c_cause, s.c_h) == (0.9, 1.2, 1.4, 1.2, 0.8)
    assert (s.draws, s.frame_penalty, s.max_frames, s.background) == (100_000, 1, 8, 128)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"backgrund": 3}, "backgrund: unknown key"),
        ({"background": 10**6}, "limit is 4096"),
        ({"background": 1}, "background"),
        ({"cause_price": float("nan")}, "cause_price"),
        ({"solver": "sampler"}, "objective=shift"),
        ({"solver": "joint", "objective": "shift"}, "objective=sufficiency"),
    ],
)
def test_bad_settings_are_refused_by_name(values, message):
    with pytest.raises(ces.InputError, match=message):
        ces.Settings(**values)


def test_spelled_out_fields_go_on_top_of_a_named_preset():
    settings = resolve_settings("thesis", ces.Settings(draws=5), background=9, engine=None)
    assert settings == ces.Settings.preset("thesis", draws=5, background=9)
    assert settings.preset_name == "thesis"
    assert resolve_settings(None, settings) == settings


def test_settings_keep_the_preset_that_was_asked_for_however_far_they_move_from_it():
    thesis = ces.Settings.preset("thesis")
    moved = ces.Settings.preset("faithful", **thesis.model_dump())
    assert resolve_settings(None, moved, background=9).preset_name == "faithful"
    assert moved == thesis
    assert hash(moved) == hash(thesis)
    assert resolve_settings(None, ces.Settings(**thesis.model_dump())).preset_name == "thesis"


def test_the_manual_lists_every_setting_with_both_presets_values():
    manual = (Path(__file__).parents[2] / "docs/settings.md").read_text()
    rows = re.findall(r"^\| `(\w+)` \| (.+?) \| (.+?) \|", manual, re.MULTILINE)
    faithful, thesis = ces.Settings(), ces.Settings.preset("thesis")

    def shown(value):
        return "null" if value is None else str(value).lower()

    assert rows == [(key, shown(value), shown(getattr(thesis, key))) for key, value in faithful]
