"""The network: a U-Net of four levels, with 490,000 weights and 40,000 multiply-adds a pixel."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from cytomill.train.kinds import MAPS

WIDTHS = (16, 32, 64, 128)
LEVELS = len(WIDTHS)
# Each side of the input must be a multiple of this.
STRIDE = 2 ** (LEVELS - 1)


def layer_sources() -> list[tuple[int, ...]]:
    """For each convolution, the earlier ones that it reads, in the order of its input channels.
    -1 is the image. Where there are two, the first comes from the level below."""
    down = [(layer - 1,) for layer in range(2 * LEVELS)]
    up: list[tuple[int, ...]] = []
    for level in reversed(range(LEVELS - 1)):
        last = len(down) + len(up) - 1
        up += [(last, 2 * level + 1), (last + 1,)]
    return [*down, *up, (len(down) + len(up) - 1,)]


SOURCES = layer_sources()
# The convolutions whose input is pooled first.
POOLED = range(2, 2 * LEVELS, 2)


class UNet(nn.Module):
    def __init__(self, channels: int, has_norms: bool) -> None:
        """Batch norms help a network that starts from nothing. A model's file has none."""
        super().__init__()
        widths = [width for width in (*WIDTHS, *WIDTHS[-2::-1]) for _ in range(2)]
        self.convolutions, self.norms = nn.ModuleList(), nn.ModuleList()
        for width, sources in zip(widths, SOURCES, strict=False):
            inputs = sum(widths[source] if source >= 0 else channels for source in sources)
            self.convolutions.append(nn.Conv2d(inputs, width, 3, padding=1, bias=not has_norms))
            self.norms.append(nn.BatchNorm2d(width) if has_norms else nn.Identity())
        self.convolutions.append(nn.Conv2d(widths[-1], MAPS, 1))
        # Most pixels are background.
        nn.init.constant_(self.convolutions[-1].bias, -2)

    def activations(self, image: Tensor) -> list[Tensor]:
        """Gives each convolution's result. The last holds the maps' logits."""
        results = {-1: image}
        for layer, sources in enumerate(SOURCES):
            features = results[sources[0]]
            if layer in POOLED:
                features = functional.max_pool2d(features, 2)
            if len(sources) == 2:
                # Autocast would make this f32, which repeating pixels does not need.
                with torch.autocast(image.device.type, enabled=False):
                    enlarged = functional.interpolate(features, scale_factor=2)
                features = torch.cat([enlarged, results[sources[1]]], 1)
            features = self.convolutions[layer](features)
            is_last = layer == len(self.norms)
            results[layer] = features if is_last else self.norms[layer](features).relu_()
        return list(results.values())[1:]

    def forward(self, image: Tensor) -> Tensor:
        return self.activations(image)[-1]

    def without_norms(self) -> "UNet":
        """Gives a network with the same results, whose convolutions have taken in the norms."""
        self.eval()
        folded = UNet(self.convolutions[0].in_channels, has_norms=False)
        for layer, convolution in enumerate(self.convolutions):
            if layer < len(self.norms) and isinstance(self.norms[layer], nn.BatchNorm2d):
                convolution = nn.utils.fuse_conv_bn_eval(convolution, self.norms[layer])
            folded.convolutions[layer] = convolution
        folded.eval()
        return folded
