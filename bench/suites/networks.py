"""A built-in network, beside PyTorch with cuDNN on the GPU and ONNX Runtime on the CPU."""

import functools
from typing import Any

import numpy as np

from baselines import learned_recipes
from support import fields
from support.api import Client
from support.report import ratio
from support.servers import Server
from support.suite import CORES, Suite
from support.timer import wall_us

MODEL = "nuclei-fluorescence"
# At this model's scale of 1, the network's pixels are the image's.
PIPELINE = f"infer model={MODEL}"
GPU_TARGET = 3000


def exposed_field(side: int) -> Any:
    return learned_recipes.expose_emitted(
        fields.fluorescent_nuclei(side, side, side * side // 3000)
    )


def check_agreement(suite: Suite) -> None:
    image = exposed_field(256)
    theirs = learned_recipes.maps_of(MODEL, image, CORES)
    with (
        Server(suite.programs, "--backend=cpu") as server,
        Client(server.address) as client,
    ):
        file = suite.write("small field", image).read_bytes()
        reply = client.process(file, {"text": PIPELINE}, encoding="ENCODING_RAW")
    if not np.array_equal(np.frombuffer(reply.images[0].data, np.uint8), theirs.ravel()):
        raise RuntimeError("ONNX Runtime's maps differ from ours")


def pytorch_us(image: Any, repeats: int) -> float:
    from baselines import torch_network

    return torch_network.time_us(learned_recipes.MODELS / f"{MODEL}.onnx", image, repeats)


def onnx_runtime_us(image: Any, repeats: int) -> float:
    session = learned_recipes.session_of(MODEL, CORES)
    feed = {"image": image[None, None] / np.float32(255)}
    return wall_us(functools.partial(session.run, None, feed), repeats)


def measure(suite: Suite) -> None:
    report = suite.report
    report.attempt("agreement with ONNX Runtime", check_agreement, suite)
    figures = ["Cytomill, Mpx/s", "Target", "Peer, Mpx/s", "Speed-up"]
    add_row = report.table("The network", ["Back end", "Pixels", "Peer"], figures)
    cases = [
        ("gpu", "PyTorch, cuDNN, f16", pytorch_us, (512, 2048, 4096), GPU_TARGET),
        ("cpu", f"ONNX Runtime, {CORES} threads", onnx_runtime_us, (512, 2048), None),
    ]
    for backend, peer, peer_us, sides, target in cases[0 if suite.has_gpu else 1 :]:
        for side in (each // suite.shrink for each in sides):
            image = exposed_field(side)
            question = backend, suite.write(f"field {side}", image), PIPELINE, suite.repeats
            ours = report.attempt(f"{backend}, {side}", suite.timer.time, *question)
            theirs = report.attempt(f"{peer}, {side}", peer_us, image, suite.repeats)
            rates = ratio(side * side, ours), target, ratio(side * side, theirs)
            add_row(backend, f"{side}²", peer, *rates, ratio(theirs, ours))
