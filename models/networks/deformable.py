"""Deformable convolution (Dai et al., 2017) from bilinear sampling, which every engine has."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Deformable(nn.Module):
    """Takes over a padded 3x3 convolution without a bias, and equals it until it has learned to move its taps."""

    def __init__(self, plain: nn.Conv2d) -> None:
        super().__init__()
        self.weight, self._stride, dilation = plain.weight, plain.stride[0], plain.dilation[0]
        self.offsets = nn.Conv2d(plain.in_channels, 18, 3, self._stride, dilation, dilation)
        for parameter in self.offsets.parameters():
            nn.init.zeros_(parameter)
        steps = torch.tensor([-1.0, 0, 1]) * dilation
        self.taps = nn.Buffer(torch.cartesian_prod(steps, steps).reshape(18), persistent=False)

    def forward(self, features: Tensor) -> Tensor:
        """The offsets' channels are y and x of each tap, as torchvision's."""
        reach = self.offsets(features).float() + self.taps[:, None, None]
        batch, channels, height, width = features.shape
        rows, columns = (torch.arange(side, device=reach.device) * self._stride + 0.5 for side in reach.shape[2:])
        x, y = (reach[:, 1::2] + columns) / width, (reach[:, ::2] + rows[:, None]) / height
        grid = torch.stack([x, y], dim=-1).flatten(1, 2) * 2 - 1
        samples = functional.grid_sample(features.float(), grid, align_corners=False)
        stacked = samples.reshape(batch, 9 * channels, *reach.shape[2:])
        output = functional.conv2d(stacked, self.weight.reshape(-1, 9 * channels, 1, 1))
        return output.contiguous(memory_format=torch.channels_last)
