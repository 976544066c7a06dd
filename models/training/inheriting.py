"""Fine-tuning: a new network that starts from a bundle's, also with other classes."""

from collections.abc import Sequence

import torch
from safetensors.torch import load_file

from models.bundle import WEIGHTS, Bundle
from models.networks.network import Network


def inherit(network: Network, classes: Sequence[str], parent: Bundle) -> None:
    """A class that the parent knows keeps its outputs, wherever it now stands. A new one keeps its fresh ones."""
    weights, known = load_file(parent.folder / WEIGHTS), parent.manifest.classes
    names = {module: name for name, module in network.named_modules()}
    for layer, others in network.class_layers().items():
        for name, fresh in layer.named_parameters(prefix=names[layer]):
            old = torch.unflatten(weights[name].float(), 0, (-1, others + len(known)))
            new = torch.unflatten(fresh.detach().clone(), 0, (-1, others + len(classes)))
            new[:, :others] = old[:, :others]
            for label in set(classes) & set(known):
                new[:, others + classes.index(label)] = old[:, others + known.index(label)]
            weights[name] = new.flatten(0, 1)
    network.load_state_dict(weights)
