import timm
import torch
from timm.models._hub import save_for_hf


def saved_network(folder, name):
    """The settings of a backbone with random weights, so that no download is needed."""
    torch.manual_seed(0)
    save_for_hf(timm.create_model(name), folder, safe_serialization=True)
    return {"model": str(folder)}
