"""Pretrained backbones. Their stages end at strides 8, 16 and 32."""

from pathlib import Path
from typing import Any, Literal

import timm
from safetensors import SafetensorError
from safetensors.torch import load_file
from timm.models import adapt_input_conv
from torch import nn

from models.errors import ModelError

Weights = Path | Literal["download", "random"]
"""A folder holds `<timm's name>.safetensors`."""

MOBILENET = "mobilenetv4_conv_small.e2400_r224_in1k"
RESNET = "resnet18.a1_in1k"


def mobilenet_stages(channels: int, weights: Weights, last_blocks: int) -> list[nn.Module]:
    """Two thirds of the parameters lie in the last stage's six blocks, so that is where it is shortened."""
    net = pretrained(MOBILENET, channels, weights)
    return [nn.Sequential(net.conv_stem, net.bn1, *net.blocks[:2]), net.blocks[2], net.blocks[3][:last_blocks]]


def resnet_stages(channels: int, weights: Weights) -> list[nn.Module]:
    net = pretrained(RESNET, channels, weights)
    return [nn.Sequential(net.conv1, net.bn1, net.act1, net.maxpool, net.layer1, net.layer2), net.layer3, net.layer4[0]]


def pretrained(name: str, channels: int, weights: Weights, **options: Any) -> Any:
    overlay = {"file": str(weights / f"{name}.safetensors")} if isinstance(weights, Path) else None
    try:
        return timm.create_model(
            name, weights != "random", in_chans=channels, pretrained_cfg_overlay=overlay, **options
        )
    except Exception as error:  # The hub's client, its HTTP library and the file reader share no other base.
        raise ModelError(
            f"the pretrained backbone can't be loaded ({error}). Without internet, save model.safetensors from "
            f"huggingface.co/timm/{name} as {name}.safetensors in a folder, and pass that as --backbones"
        ) from error


def load_if_given(backbone: nn.Module, name: str, weights: Weights) -> None:
    """For a backbone that has no download, and learns from scratch unless the user names a folder."""
    if not isinstance(weights, Path):
        return
    file, (first, kernel) = weights / f"{name}.safetensors", next(backbone.named_parameters())
    try:
        given = load_file(file)
        if given[first].shape[1] != kernel.shape[1]:
            given[first] = adapt_input_conv(kernel.shape[1], given[first])
        backbone.load_state_dict(given)
    except (OSError, SafetensorError, KeyError, RuntimeError) as error:
        raise ModelError(f"{file} can't be loaded ({error}); leave out --backbones to train from scratch") from error
