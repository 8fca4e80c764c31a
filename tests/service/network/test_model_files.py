"""A lab's own models: how they are found, identified and refused."""

import hashlib
import json

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from PIL import Image

import onnx_models
from harness import StartError, program
from images import noise
from onnx_models import identity, one_convolution

BUILT_IN = ["bacilli", "nuclei-fluorescence", "nuclei-he"]


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def test_describe_lists_each_model_with_its_hash(start_server, tmp_path):
    onnx.save(identity(downsample="2"), tmp_path / "Liver-2.ONNX", format="protobuf")
    (tmp_path / "._Liver-2.onnx").write_bytes(b"left by a Mac")
    (tmp_path / "notes.txt").write_text("no model")
    server = start_server(f"--models={tmp_path}")
    offer = server.describe()
    assert [(each.name, each.built_in) for each in offer.models] == [
        *((name, True) for name in BUILT_IN),
        ("liver-2", False),
    ]
    own = offer.models[-1]
    assert (own.sha256, own.downsample, own.maps) == (sha256(tmp_path / "Liver-2.ONNX"), 2, 3)
    (infer,) = (step for step in offer.steps if step.name == "infer")
    assert list(infer.parameters[0].choices) == [*BUILT_IN, "liver-2"]
    assert list(server.process(noise((8, 8, 3), np.uint8), "infer model=LIVER-2").models) == [own]
    assert own.sha256 in program("cytomill", "status", f"--server={server.address}").stdout


@pytest.mark.parametrize("flags", [(), ("--tile=16",)])
def test_a_changed_model_is_run_again_and_named_in_the_report(tmp_path, flags):
    Image.fromarray(noise((20, 40, 3), np.uint8)).save(tmp_path / "a.png")
    (tmp_path / "models").mkdir()
    model = tmp_path / "models/mine.onnx"

    def run():
        request = "--pipeline=infer model=mine", "--models=models", "--backend=reference", *flags
        done = program(
            "cytomill", "run", "a.png", *request, "--out=out", "--skip-existing", cwd=tmp_path
        )
        assert done.returncode == 0, done.stderr
        report = json.loads((tmp_path / "out/a.json").read_text())
        assert report["models"] == {"mine": sha256(model)}
        return "1 skipped" in done.stdout

    onnx.save(identity(), model)
    assert [run(), run()] == [False, True]
    onnx.save(one_convolution(np.ones((1, 3, 1, 1))), model)
    assert [run(), run()] == [False, True]


def test_models_for_another_server_are_refused(tmp_path):
    (tmp_path / "a.png").touch()
    flags = "--recipe=edges", f"--models={tmp_path}", f"--server=unix:{tmp_path}/s", "--out=out"
    done = program("cytomill", "run", "a.png", *flags, cwd=tmp_path)
    assert (done.returncode, "is for the private server" in done.stderr) == (2, True)


def followed_by(*operators, constants=(), **attributes):
    model = identity()
    for operator in operators:
        last = model.graph.output[0].name
        inputs = [last, *constants]
        model.graph.node.append(helper.make_node(operator, inputs, [last + "_"], **attributes))
        model.graph.output[0].name = last + "_"
    model.graph.initializer.append(numpy_helper.from_array(np.float32([1, 1, 2, 2]), "twice"))
    return model


def with_constant(name, value=None, **fields):
    model = identity()
    (tensor,) = (each for each in model.graph.initializer if each.name == name)
    if value is not None:
        tensor.CopyFrom(numpy_helper.from_array(np.asarray(value), name))
    for field, setting in fields.items():
        setattr(tensor, field, setting)
    return model


def many_convolutions(count, weights):
    """They all share one set of weights, so the file stays small."""
    model = one_convolution(np.ones((len(weights), 3, 1, 1)))
    model.graph.initializer.append(numpy_helper.from_array(np.int8(weights), "shared"))
    for number in range(count):
        operands = [model.graph.output[0].name, "one", "zero", "shared", "one", "", "one", "zero"]
        pads = [weights.shape[2] // 2] * 4
        model.graph.node.append(helper.make_node("QLinearConv", operands, [f"{number}"], pads=pads))
        model.graph.output[0].name = f"{number}"
    return model


POOL = {"kernel_shape": [2, 2], "strides": [2, 2]}
REFUSALS = {
    "is empty": lambda: b"",
    "not an ONNX file": lambda: b"version https://git-lfs.github.com/spec/v1\n",
    "cut short": lambda: identity().SerializeToString()[:-40],
    "the limit is 33554432": lambda: bytes(33 << 20),
    "'Conv': its input is not quantised": onnx_models.float_unet,
    "'Softmax': this operator is not supported": lambda: followed_by("Softmax"),
    "'Relu': this operator is not supported": lambda: followed_by("Relu", domain="com.example"),
    "1x1 or 3x3": lambda: one_convolution(np.ones((1, 3, 5, 5))),
    "strides must be [1, 1]": lambda: identity(attributes={"strides": [2, 2]}),
    "dilations must be": lambda: identity(attributes={"dilations": [2, 2]}),
    "group must be": lambda: identity(attributes={"group": 3}),
    "pads must be [1, 1, 1, 1]": lambda: one_convolution(
        np.ones((1, 3, 3, 3)), 0, {"pads": [0] * 4}
    ),
    "with 1 or 3 channels": lambda: one_convolution(np.ones((1, 2, 1, 1))),
    "has 4 channels; the limit is 3": lambda: one_convolution(np.ones((4, 3, 1, 1))),
    "to 1025; the limit is 1024": lambda: one_convolution(np.ones((1025, 3, 1, 1))),
    "are for 2 channels": lambda: with_constant("weights", np.ones((3, 2, 1, 1), np.int8)),
    "must be int8": lambda: with_constant("weights", np.ones((3, 3, 1, 1), np.uint8)),
    "zero points of 0": lambda: with_constant("signed_zero", np.int8(3)),
    "a scale is nan": lambda: with_constant("one", np.float32("nan")),
    "a bias is past the limit": lambda: identity(bias=2**31 - 1),
    "does not match its shape": lambda: with_constant("weights", raw_data=b"1"),
    "in another file": lambda: with_constant("weights", data_location=1),
    "at the input's size": lambda: followed_by("MaxPool", **POOL),
    "the limit is 6 halvings": lambda: followed_by(*["MaxPool"] * 7, **POOL),
    "beyond the input's size": lambda: followed_by("Resize", constants=("", "twice")),
    "must be nearest": lambda: followed_by("Resize", constants=("", "twice"), mode="linear"),
    "the limit is 256 layers": lambda: many_convolutions(256, np.ones((3, 3, 1, 1))),
    "weights in all": lambda: many_convolutions(60, np.ones((256, 256, 3, 3))),
    "nodes; the limit is 4096": lambda: many_convolutions(4096, np.ones((3, 3, 1, 1))),
    "cytomill.downsample must be a number": lambda: identity(downsample="1,5"),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_model_that_cannot_run_stops_the_start(start_server, tmp_path, message):
    model = REFUSALS[message]()
    (tmp_path / "bad.onnx").write_bytes(
        model if isinstance(model, bytes) else model.SerializeToString()
    )
    with pytest.raises(StartError, match=r"the model 'bad\.onnx': ") as refusal:
        start_server(f"--models={tmp_path}")
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "message"),
    [("nuclei-he", "already a built-in model"), ("my model", "must start with a letter")],
)
def test_a_name_that_is_taken_or_cannot_be_spelt_is_refused(start_server, tmp_path, name, message):
    onnx.save(identity(), tmp_path / f"{name}.onnx")
    with pytest.raises(StartError, match=message):
        start_server(f"--models={tmp_path}")
