from pathlib import Path

import pytest
import torch
from hypothesis import settings

from skyglean.sky.simulation.survey.design import Design
from skyglean.workers.stack_search import write_survey

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs CUDA")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real survey data that sits beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the real data in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def survey_files(tmp_path_factory):
    """One field of the simulated survey, searched on each of its three nights."""
    design = Design(seed=3, side_px=192, objects=5, implants=22, faintest_mag=25.0)
    return write_survey(design, tmp_path_factory.mktemp("survey"))
