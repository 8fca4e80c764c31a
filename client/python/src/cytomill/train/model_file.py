"""Writes a network as a quantised ONNX file, and reads one back to train it further."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from google.protobuf.message import DecodeError
from onnx import helper, numpy_helper
from torch import Tensor

from cytomill.train.errors import TrainingError
from cytomill.train.kinds import MAPS, Array, Kind
from cytomill.train.unet import POOLED, SOURCES, UNet

# With weights no larger than this, x86 processors without VNNI need only one pass to be exact.
LARGEST_WEIGHT = 63
# Logits from -6.4 to 6.35 cover every level of a map.
LOGIT_STEP = 0.05


@torch.no_grad()
def equalize(network: UNet, images: Iterable[Tensor]) -> None:
    """Rescales each channel to reach about 1, and undoes that in the weights that read it. The
    results stay the same, and one quantisation then suits every activation."""
    peaks = [
        [
            each.amax((2, 3)).float().quantile(0.99, dim=0)
            for each in network.activations(image)[:-1]
        ]
        for image in images
    ]
    tops = [torch.stack(batches).quantile(0.8, dim=0) for batches in zip(*peaks, strict=True)]
    # A channel that hardly ever fires would otherwise get a huge gain.
    tops = [top.clamp_min(0.1 * top.median() + 1e-6) for top in tops]
    for layer, convolution in enumerate(network.convolutions):
        if layer > 0:
            inputs = torch.cat([tops[source] for source in SOURCES[layer]])
            convolution.weight *= inputs[:, None, None]
        if layer < len(tops):
            convolution.weight /= tops[layer][:, None, None, None]
            convolution.bias /= tops[layer]


class Graph:
    """Collects nodes in ONNX's QDQ form, where QuantizeLinear and DequantizeLinear stand around
    each operator."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.unit = self.quantization("unit", 1 / 255, 0)

    def constant(self, name: str, value: object) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def quantization(self, name: str, scale: float, zero_point: int) -> list[str]:
        return [
            self.constant(f"{name}_scale", np.float32(scale)),
            self.constant(f"{name}_zero_point", np.uint8(zero_point)),
        ]

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def rounded(self, value: str, quantization: list[str] | None = None) -> str:
        steps = quantization or self.unit
        return self.add("DequantizeLinear", self.add("QuantizeLinear", value, *steps), *steps)

    def convolution(self, features: str, name: str, weight: Array, bias: Array) -> str:
        # The second bound keeps the bias well inside 32 bits.
        peaks = np.maximum(np.abs(weight).max(axis=(1, 2, 3)), np.abs(bias) / 1000 + 1e-9)
        scale = (peaks / LARGEST_WEIGHT).astype(np.float32)
        operands = []
        for part, value, steps, dtype in (
            ("weight", weight, scale, np.int8),
            ("bias", bias, scale * np.float32(1 / 255), np.int32),
        ):
            whole = np.rint(value.T / steps).T.astype(dtype)
            stored = (
                self.constant(f"{name}_{part}", whole),
                self.constant(f"{name}_{part}_scale", steps),
                self.constant(f"{name}_{part}_zero_point", np.zeros(len(steps), dtype)),
            )
            operands.append(self.add("DequantizeLinear", *stored, axis=0))
        side = weight.shape[2]
        return self.add("Conv", features, *operands, kernel_shape=[side] * 2, pads=[side // 2] * 4)


def to_onnx(network: UNet, kind: Kind) -> bytes:
    """`network` must have no norms, and be equalised."""
    graph = Graph()
    twice = graph.constant("twice", np.array([1, 1, 2, 2], np.float32))
    results = {-1: graph.rounded("image")}
    for layer, (convolution, sources) in enumerate(zip(network.convolutions, SOURCES, strict=True)):
        features = results[sources[0]]
        if layer in POOLED:
            pooled = graph.add("MaxPool", features, kernel_shape=[2, 2], strides=[2, 2])
            features = graph.rounded(pooled)
        if len(sources) == 2:
            enlarged = graph.rounded(graph.add("Resize", features, "", twice, mode="nearest"))
            features = graph.rounded(graph.add("Concat", enlarged, results[sources[1]], axis=1))
        weight, bias = (each.numpy(force=True) for each in (convolution.weight, convolution.bias))
        sums = graph.convolution(features, f"layer{layer}", weight, bias)
        # With a zero point of 0, quantising is also the ReLU.
        is_last = layer == len(SOURCES) - 1
        steps = graph.quantization("logit", LOGIT_STEP, 128) if is_last else None
        results[layer] = graph.rounded(sums, steps)
    graph.rounded(graph.add("Sigmoid", results[len(SOURCES) - 1]))
    graph.nodes[-1].output[0] = "maps"

    image, maps = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, count, "height", "width"])
        for name, count in (("image", kind.channels), ("maps", MAPS))
    )
    model = helper.make_model(
        helper.make_graph(graph.nodes, kind.name, [image], [maps], graph.constants),
        producer_name="cytomill-train",
        opset_imports=[helper.make_opsetid("", 13)],
        ir_version=7,
    )
    facts = {
        "recipe": kind.name,
        "downsample": kind.downsample,
        "object_width": kind.object_width,
        "pixel_size_um": kind.pixel_size_um,
    }
    helper.set_model_props(
        model, {f"cytomill.{key}": str(value) for key, value in facts.items() if value}
    )
    return bytes(model.SerializeToString())


def from_onnx(path: Path, kind: Kind) -> UNet:
    try:
        model = onnx.load_model_from_string(path.read_bytes())
    except (OSError, DecodeError) as error:
        raise TrainingError(f"cannot read the model {path}: {error}") from error
    recipe = {each.key: each.value for each in model.metadata_props}.get("cytomill.recipe")
    if recipe != kind.name:
        raise TrainingError(f"{path} is not a model that cytomill-train made for {kind.name}")
    constants = {each.name: each for each in model.graph.initializer}
    network = UNet(kind.channels, has_norms=False)
    try:
        for layer, convolution in enumerate(network.convolutions):
            for part, parameter in convolution.named_parameters():
                whole, steps = (
                    numpy_helper.to_array(constants[f"layer{layer}_{part}{ending}"])
                    for ending in ("", "_scale")
                )
                parameter.data.copy_(torch.from_numpy((whole.T * steps).T))
    except (KeyError, RuntimeError, ValueError) as error:
        raise TrainingError(f"{path} does not have the layers that cytomill-train makes") from error
    return network
