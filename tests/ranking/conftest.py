import pytest
import torch

from skyglean.ml.features import byol
from skyglean.ml.rankers import fixmatch


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    """Brief, and on one thread: networks this small only get in their own way on more."""
    monkeypatch.setattr(fixmatch, "STEPS", 15)
    monkeypatch.setattr(fixmatch, "FOLLOW_RATE", 0.5)
    monkeypatch.setattr(byol, "STEPS", 6)
    monkeypatch.setattr(byol, "STEPS_PER_CHECKPOINT", 2)
    monkeypatch.setattr(byol, "BATCH", 16)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)
