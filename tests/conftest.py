import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def zoo():
    """The folder of public RL Baselines3 Zoo agents named by CES_ZOO."""
    if not os.environ.get("CES_ZOO"):
        pytest.skip("CES_ZOO is not set")
    return Path(os.environ["CES_ZOO"])
