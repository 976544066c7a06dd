"""Three 3x3 convolutions in place of ResNet's 7x7, which start out computing exactly what it does."""

import torch
from torch import nn
from torch.nn import functional
from torchvision.ops import Conv2dNormActivation

WIDTH = 64


@torch.no_grad()
def small_kernel_stem(large: nn.Conv2d, norm: nn.BatchNorm2d) -> nn.Sequential:
    """The first lays a pixel's neighbours out as channels, the second hands them on, and the third weighs them.

    Each value goes through the ReLUs as its positive and its negative part.
    """
    first, second = Conv2dNormActivation(large.in_channels, WIDTH, 3, 2), Conv2dNormActivation(WIDTH, WIDTH, 3)
    third = nn.Conv2d(WIDTH, WIDTH, 3, padding=1, bias=False)
    count = 9 * large.in_channels
    parts = torch.cat([torch.eye(count), -torch.eye(count)])
    first[0].weight[: 2 * count] = parts.reshape(2 * count, -1, 3, 3)
    second[0].weight[: 2 * count] = 0
    second[0].weight[: 2 * count, : 2 * count, 1, 1] = parts @ parts.T
    # At stride 2, the taps are two pixels apart and their neighbours overlap, so 7 places spread over 3 x 3.
    spread = functional.pad(large.weight, (0, 1, 0, 1))[:, :, (places := [0, 1, 7, 2, 3, 4, 7, 5, 6])][..., places]
    weights = spread.reshape(WIDTH, -1, 3, 3, 3, 3).permute(0, 1, 3, 5, 2, 4).reshape(WIDTH, count, 3, 3)
    third.weight.zero_()[:, : 2 * count] = torch.cat([weights, -weights], dim=1)
    return nn.Sequential(first, second, third, norm, nn.ReLU(inplace=True))
