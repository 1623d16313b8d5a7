"""Saving a training that is under way, so that an interrupted one goes on where it stopped."""

from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from volclass.core.files import replacing


def save_checkpoint(
    path: Path, network: torch.nn.Module, optimiser: torch.optim.Optimizer, epochs_done: int
) -> None:
    tensors = {f"network/{name}": value for name, value in network.state_dict().items()}
    for index, state in optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser/{index}/{name}": value for name, value in state.items()}
    with replacing(path) as draft:
        contiguous = {name: value.contiguous() for name, value in tensors.items()}
        save_file(contiguous | {"epochs": torch.tensor(epochs_done)}, draft)


def load_checkpoint(path: Path, network: torch.nn.Module, optimiser: torch.optim.Optimizer) -> int:
    """Restore both, and give the number of epochs that are done."""
    tensors = load_file(path)
    network.load_state_dict({name: tensors[f"network/{name}"] for name in network.state_dict()})
    state: dict[int, dict[str, torch.Tensor]] = {}
    for key in filter(lambda key: key.startswith("optimiser/"), tensors):
        _, index, name = key.split("/")
        state.setdefault(int(index), {})[name] = tensors[key]
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return int(tensors["epochs"])
