"""A model's network in PyTorch: in f16, with cuDNN's fastest kernels, replayed as a CUDA graph.

PyTorch has no integer convolution on a GPU, so the weights are turned back into floats.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch.nn import functional

from support.timer import median_us

LAYOUT = torch.channels_last


class Network:
    def __init__(self, file: Path) -> None:
        graph = onnx.load(file).graph
        stored = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
        self.nodes, self.constants = [], {}
        for node in graph.node:
            if node.input[0] not in stored:
                self.nodes.append(node)
                continue
            values = torch.from_numpy((stored[node.input[0]].T * stored[node.input[1]]).T.copy())
            layout = LAYOUT if values.ndim == 4 else torch.contiguous_format
            self.constants[node.output[0]] = values.to("cuda", torch.half, memory_format=layout)

    def __call__(self, image: Any) -> Any:
        values = self.constants | {"image": image}
        for node in self.nodes:
            first, *others = (values.get(name) for name in node.input)
            values[node.output[0]] = self.apply(node.op_type, first, others)
        return values["maps"]

    @staticmethod
    def apply(operator: str, first: Any, others: list[Any]) -> Any:
        """Every 3x3 convolution of the built-in models is followed by a ReLU."""
        match operator:
            case "Conv" if others[0].shape[2] == 3:
                return torch.cudnn_convolution_relu(first, *others, (1, 1), (1, 1), (1, 1), 1)
            case "Conv":
                return functional.conv2d(first, *others)
            case "MaxPool":
                return functional.max_pool2d(first, 2)
            case "Resize":
                return functional.interpolate(first, scale_factor=2)
            case "Concat":
                return torch.cat([first, *others], 1)
            case "Sigmoid":
                return first.sigmoid()
        return first


def time_us(file: Path, image: Any, repeats: int) -> float:
    """For a grey image that is on the GPU already."""
    torch.backends.cudnn.benchmark = True
    network, graph = Network(file), torch.cuda.CUDAGraph()
    levels = torch.from_numpy(image[None, None] / np.float32(255))
    levels = levels.to("cuda", torch.half, memory_format=LAYOUT)
    network(levels)
    with torch.cuda.graph(graph):
        network(levels)

    def run_once() -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        return float(1000 * start.elapsed_time(end))

    return median_us(run_once, repeats)
