"""Cuts random crops out of scenes, on the device that trains.

Nothing here or in augment.py reads a value back or copies one to the device, so a whole training
step can be replayed as one CUDA graph.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from cytomill.train.kinds import Kind
from cytomill.train.scenes import Scene

# Nuclei are zoomed to no less than this width, in the network's pixels.
LEAST_WIDTH = 6


class Dice:
    """Draws a random number for each crop of a batch, shaped to broadcast over its pixels."""

    def __init__(self, count: int, device: torch.device) -> None:
        self.count, self.device = count, device

    def uniform(self, low: float, high: float, channels: int = 1) -> Tensor:
        return torch.empty(self.count, channels, 1, 1, device=self.device).uniform_(low, high)

    def log_uniform(self, low: float, high: float) -> Tensor:
        return self.uniform(math.log(low), math.log(high)).exp()

    def normal(self, spread: float, channels: int = 1) -> Tensor:
        return torch.empty(self.count, channels, 1, 1, device=self.device).normal_(0, spread)

    def chance(self, probability: float) -> Tensor:
        """1 with that probability, and else 0."""
        return torch.empty(self.count, 1, 1, 1, device=self.device).bernoulli_(probability)


class Cropper:
    def __init__(
        self, scenes: Sequence[Scene], shares: Sequence[float], kind: Kind, device: torch.device
    ) -> None:
        """`shares` says in what proportion the scenes are picked."""

        def on_device(values: object, dtype: torch.dtype = torch.float32) -> Tensor:
            return torch.as_tensor(np.asarray(values), dtype=dtype, device=device)

        self.kind = kind
        sizes = np.array([scene.pixels.shape[:2] for scene in scenes])
        starts = np.cumsum([0, *sizes.prod(axis=1)])
        # A pixel's 8 bytes are one word, so one lookup reads them all.
        self.words = torch.empty(starts[-1], dtype=torch.int64, device=device)
        for scene, start in zip(scenes, starts, strict=False):
            own = torch.from_numpy(scene.pixels.view(np.int64).ravel())
            self.words[start : start + len(own)] = own
        self.starts = on_device(starts, torch.int64)
        self.heights, self.widths = on_device(sizes.T)
        self.bounds = on_device(np.cumsum(shares) / np.sum(shares))
        self.object_widths = on_device([each.object_width / kind.oversampling for each in scenes])
        counts = [len(scene.centres) for scene in scenes]
        self.counts, self.first_centres = on_device(counts), on_device(np.cumsum([0, *counts]))
        self.centres = on_device(np.concatenate([*(each.centres for each in scenes), [(0, 0)]]))

    def cut(self, dice: Dice, side: int) -> Tensor:
        """Gives crops at any angle and zoom, with the 8 planes of a scene, from 0 to 1."""
        scene = torch.searchsorted(self.bounds, dice.uniform(0, 1)).clamp_max(len(self.bounds) - 1)
        width, height = self.widths[scene], self.heights[scene]
        step = self.kind.oversampling / self._zoom(dice, self.object_widths[scene])
        middle_x, middle_y = self._middle(dice, scene, step * side)
        angle = torch.lerp(dice.uniform(0, 4), dice.uniform(0, 4).floor(), dice.chance(0.3))
        cos, sin = (angle * math.pi / 2).cos(), (angle * math.pi / 2).sin()
        stretch = dice.normal(0.07).exp()
        offsets = torch.arange(side, device=dice.device) - (side - 1) / 2
        along = offsets * step * stretch * (2 * dice.chance(0.5) - 1)
        across = offsets[:, None] * step / stretch
        x = mirrored(middle_x + cos * along - sin * across - 0.5, width)
        y = mirrored(middle_y + sin * along + cos * across - 0.5, height)
        corner = self.starts[scene] + y.long() * width.long() + x.long()

        def row_at(first: Tensor) -> Tensor:
            left, right = (self.words[i][..., None].view(torch.uint8) for i in (first, first + 1))
            return torch.lerp(left.float(), right.float(), x.frac()[..., None])

        pixels = torch.lerp(row_at(corner), row_at(corner + width.long()), y.frac()[..., None])
        return pixels[:, 0].permute(0, 3, 1, 2).contiguous() / 255

    def _zoom(self, dice: Dice, object_width: Tensor) -> Tensor:
        """Nuclei are brought part of the way to the usual size, and then well away from it. The
        rare wide zooms teach the network enough for a wrong scale to be noticed."""
        if self.kind.objects == "rods":
            return torch.lerp(dice.normal(0.14), dice.uniform(-0.7, 0.7), dice.chance(0.08)).exp()
        usual = self.kind.object_width / self.kind.downsample
        width = object_width + usual * (object_width == 0)
        spread = torch.lerp(dice.uniform(-0.45, 0.35), dice.uniform(-0.9, 0.9), dice.chance(0.15))
        zoom = (0.85 * usual / width) ** dice.uniform(0, 0.6) * spread.exp()
        return torch.maximum(zoom, LEAST_WIDTH / width).clamp(0.3, 3)

    def _middle(self, dice: Dice, scene: Tensor, span: Tensor) -> tuple[Tensor, Tensor]:
        """Half of the crops are placed near an object."""
        count = self.counts[scene]
        chosen = self.first_centres[scene].long() + (dice.uniform(0, 1) * count).long()
        centre = self.centres[chosen.clamp_max(len(self.centres) - 1)]
        is_near = dice.chance(0.5) * (count > 0)

        def along(axis: int, length: Tensor) -> Tensor:
            near = centre[..., axis] + dice.uniform(-0.4, 0.4) * span
            margin = torch.minimum(0.4 * span, length / 2)
            anywhere = torch.lerp(margin, length - margin, dice.uniform(0, 1))
            return torch.lerp(anywhere, near.clamp(margin, length - margin), is_near)

        return along(0, self.widths[scene]), along(1, self.heights[scene])


def mirrored(position: Tensor, length: Tensor) -> Tensor:
    """Folds a position into the scene, and keeps it short of the last pixel."""
    last = length - 1
    return torch.minimum(last - (position.remainder(2 * last) - last).abs(), last - 0.01)
