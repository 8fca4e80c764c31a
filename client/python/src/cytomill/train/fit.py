"""The training loop."""

import math
from collections.abc import Callable, Sequence
from typing import cast

import torch
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from cytomill.train.errors import TrainingError
from cytomill.train.kinds import BODY, CENTRE
from cytomill.train.unet import UNet

# Gives the network's input, the maps that it should give, and each pixel's weight.
Batches = Callable[[], tuple[Tensor, Tensor, Tensor]]


def loss_of(logits: Tensor, wanted: Tensor, weight: Tensor) -> Tensor:
    """Cross-entropy on all maps, with the distance on `centre` and Dice's overlap on
    `body`, which both give small objects more say."""
    entropy = functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
    maps = logits.sigmoid()
    distance = functional.smooth_l1_loss(
        maps[:, CENTRE], wanted[:, CENTRE], reduction="none", beta=0.2
    )
    found, marked = (each[:, BODY] * weight[:, 0] for each in (maps, wanted))
    missed = ((found - marked) ** 2).sum() / ((found**2 + marked**2).sum() + 100)
    return ((entropy.sum(1) + 2 * distance) * weight[:, 0]).mean() + 0.2 * missed


class Muon:
    """Jordan et al.'s optimiser: momentum, with each layer's update made orthogonal by
    Newton-Schulz iteration. Updates are sized like Adam's, so that both share a rate."""

    def __init__(self, weights: Sequence[Tensor], rate: Tensor, decay: float) -> None:
        self.weights, self.rate, self.decay = list(weights), rate, decay
        # All layers are padded to one size, and iterated as a batch.
        rows = max(len(weight) for weight in weights)
        columns = max(weight[0].numel() for weight in weights)
        self.gradients = torch.zeros(len(weights), rows, columns, device=rate.device)
        self.momenta = torch.zeros_like(self.gradients)

    @torch.no_grad()
    def step(self) -> None:
        def part(batch: Tensor, index: int) -> Tensor:
            weight = self.weights[index]
            return batch[index, : len(weight), : weight[0].numel()].unflatten(1, weight.shape[1:])

        for index, weight in enumerate(self.weights):
            part(self.gradients, index).copy_(weight.grad)
        self.momenta.lerp_(self.gradients, 0.05)
        updates = functional.normalize(self.gradients.lerp(self.momenta, 0.95), dim=(1, 2))
        updates = updates.bfloat16() if updates.is_cuda else updates
        for _ in range(5):
            square = updates @ updates.mT
            factor = torch.baddbmm(square, square, square, beta=-4.775, alpha=2.0315)
            updates = torch.baddbmm(updates, factor, updates, beta=3.4445)
        updates, kept = updates.float() * self.rate, 1 - self.rate * self.decay
        for index, weight in enumerate(self.weights):
            weight.mul_(kept).sub_(part(updates, index), alpha=0.2 * math.sqrt(weight[0].numel()))


def replayable(step: Callable[[], None]) -> Callable[[], None]:
    """Records a step as a CUDA graph. Its kernels are so short that launching them one by one would
    take longer than running them."""
    warm_up = torch.cuda.Stream()
    warm_up.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(warm_up):
        for _ in range(3):
            step()
    torch.cuda.current_stream().wait_stream(warm_up)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return cast(Callable[[], None], graph.replay)


def fit(network: UNet, batches: Batches, steps: int, peak_rate: float) -> None:
    device = next(network.parameters()).device
    is_gpu = device.type == "cuda"
    network.to(memory_format=torch.channels_last).train()
    rate, recent_loss = torch.zeros((), device=device), torch.zeros((), device=device)
    inner = [convolution.weight for convolution in network.convolutions[1:-1]]
    others = [each for each in network.parameters() if not any(each is one for one in inner)]
    muon = Muon(inner, rate, decay=0.05)
    adam = torch.optim.Adam(others, rate, betas=(0.9, 0.99), capturable=is_gpu)

    def step() -> None:
        image, wanted, weight = batches()
        network.zero_grad()
        with torch.autocast(device.type, torch.bfloat16, is_gpu, cache_enabled=False):
            logits = network(image.contiguous(memory_format=torch.channels_last))
        loss = loss_of(logits.float(), wanted, weight)
        loss.backward()
        muon.step()
        adam.step()
        recent_loss.lerp_(loss.detach(), 0.02)

    run = replayable(step) if is_gpu else step
    recent_loss.zero_()
    with tqdm(range(1, steps + 1), "training", unit="step", mininterval=2) as progress:
        for number in progress:
            done = number / (steps + 1)
            rate.fill_(peak_rate * min(done / 0.04, 1, (1 - done) / 0.7))
            run()
            if not is_gpu or number % 50 == 0 or number == steps:
                loss = recent_loss.item() / (1 - 0.98**number)
                if not math.isfinite(loss):
                    raise TrainingError("the training diverged; lower --rate")
                progress.set_postfix(loss=f"{loss:.4f}", refresh=False)
