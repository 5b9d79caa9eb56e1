import pytest

from ces.cli.options import SubjectOptions, parse_settings
from ces.core.errors import InputError


def changed(*assignments):
    return parse_settings("faithful", None, None, None, list(assignments))


@pytest.mark.parametrize("word", ["none", "None", "null"])
def test_none_lifts_a_limit(word):
    settings = changed(f"max_sources={word}", f"max-frame-length={word}")
    assert settings.max_sources is settings.max_frame_length is None


def test_none_stays_a_word_where_it_is_one():
    assert changed("effects=none").effects == "none"


@pytest.mark.parametrize("key", ["self", "cls", "name", "", "max_source"])
def test_any_unknown_key_is_bad_input(key):
    with pytest.raises(InputError, match="unknown key"):
        changed(f"{key}=1")


def test_statistics_reach_the_agent():
    def subject(agent, statistics):
        return SubjectOptions(statistics=statistics).parse(agent)["agent"]

    assert subject("pendulum-good", "none").normaliser is None
    with pytest.raises(InputError, match=r"cannot read absent\.pkl"):
        subject("pendulum-good", "absent.pkl")
    with pytest.raises(InputError, match="a function must normalise"):
        subject("numpy:tanh", "absent.pkl")
