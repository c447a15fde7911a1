from pathlib import Path

import numpy as np
import pytest
from hydra.utils import instantiate
from omegaconf import OmegaConf

from swaynet.records import suites
from swaynet.records.motion import GroundMotion

CONF = Path(__file__).parents[2] / "conf"


@pytest.fixture(scope="session")
def shipped():
    """Make a shipped structure or integrator, with overrides as typed on the command line."""

    def make(name, *overrides, group="structure"):
        config = OmegaConf.load(CONF / group / f"{name}.yaml")
        OmegaConf.set_struct(config, True)
        return instantiate(OmegaConf.merge(config, OmegaConf.from_dotlist(list(overrides))))

    return make


@pytest.fixture(scope="session")
def el_centro():
    return suites.el_centro()[0]


@pytest.fixture(scope="session")
def shaking(el_centro):
    """Six strong seconds, whose first sample is not zero."""
    return GroundMotion(el_centro.acceleration[150:751], el_centro.dt, name="shaking")


@pytest.fixture(scope="session")
def worst_error():
    """The largest relative L2 error of any column."""
    return lambda result, truth: np.max(
        np.linalg.norm(result - truth, axis=0) / np.linalg.norm(truth, axis=0)
    )
