"""Small ONNX files, made as a lab's own tools would make them."""

import logging

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnxruntime import InferenceSession, quantization

from images import noise


def model_of(nodes, constants, channels=3, element=TensorProto.FLOAT, **metadata):
    """Its input is `image`, and its output is that of the last node."""
    graph = helper.make_graph(
        nodes,
        "test",
        [helper.make_tensor_value_info("image", element, [1, channels, "height", "width"])],
        [helper.make_tensor_value_info(nodes[-1].output[0], element, [1, "maps", "h", "w"])],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    helper.set_model_props(model, {f"cytomill.{key}": value for key, value in metadata.items()})
    return model


def float_unet():
    random, nodes, constants = np.random.default_rng(0), [], {"twice": np.float32([1, 1, 2, 2])}

    def add(operator, *inputs, **attributes):
        nodes.append(helper.make_node(operator, inputs, [f"value{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def convolve(features, inputs, outputs, side=3):
        weight, bias = f"weight{len(nodes)}", f"bias{len(nodes)}"
        spread = 2 / (side * np.sqrt(inputs))
        constants[weight] = np.float32(random.normal(0, spread, (outputs, inputs, side, side)))
        constants[bias] = np.float32(random.normal(0, 0.2, outputs))
        return add("Conv", features, weight, bias, pads=[side // 2] * 4)

    fine = add("Relu", convolve("image", 3, 6))
    coarse = convolve(add("MaxPool", fine, kernel_shape=[2, 2], strides=[2, 2]), 6, 20)
    joined = add("Concat", add("Resize", coarse, "", "twice", mode="nearest"), fine, axis=1)
    add("Sigmoid", convolve(add("Relu", convolve(joined, 26, 8)), 8, 3, side=1))
    return model_of(nodes, constants)


def as_tensor(image):
    return np.atleast_3d(image).transpose(2, 0, 1)[None] / np.float32(255)


class Calibration(quantization.CalibrationDataReader):
    def __init__(self):
        self.left = [{"image": as_tensor(noise((32, 32, 3), np.uint8))}]

    def get_next(self):
        return self.left.pop() if self.left else None


def quantized_unet(path, activations="QUInt8", per_channel=True):
    """Without `reduce_range`, ONNX Runtime's own sums saturate on a processor that lacks VNNI."""
    logging.getLogger().setLevel(logging.ERROR)
    quantization.quantize_static(
        float_unet(),
        path,
        Calibration(),
        per_channel=per_channel,
        reduce_range=True,
        activation_type=quantization.QuantType[activations],
    )
    return onnx.load(path)


def one_convolution(weights, bias=0, attributes=None, **metadata):
    """A QLinearConv on bytes, whose sums are its result."""
    outputs, inputs, side, _ = np.shape(weights)
    constants = {
        "weights": np.int8(weights),
        "biases": np.full(outputs, bias, np.int32),
        "one": np.float32(1),
        "zero": np.uint8(0),
        "signed_zero": np.int8(0),
    }
    operands = "image", "one", "zero", "weights", "one", "signed_zero", "one", "zero", "biases"
    settings = {"pads": [side // 2] * 4} | (attributes or {})
    node = helper.make_node("QLinearConv", operands, ["maps"], **settings)
    return model_of([node], constants, inputs, TensorProto.UINT8, **metadata)


def identity(**metadata):
    return one_convolution(np.eye(3).reshape(3, 3, 1, 1), **metadata)


def onnx_runtimes_maps(path, image):
    """As bytes, with the channels last."""
    session = InferenceSession(path, providers=["CPUExecutionProvider"])
    maps = session.run(None, {"image": as_tensor(image)})[0][0].transpose(1, 2, 0)
    return np.rint(maps / np.float32(1 / 255)).clip(0, 255).astype(np.uint8)
