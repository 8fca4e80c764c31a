"""Compiles the API's schema into the package, and adds the models that fine-tuning starts from.

Generated Python would tie the package to one version of protobuf, and clash with a program's own.
"""

import shutil
from pathlib import Path
from typing import Any

from grpc_tools import protoc
from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class SchemaHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # A source distribution has them already.
        if Path(self.root, "PKG-INFO").exists():
            return
        folder, out = (
            Path(self.root).parents[1] / "proto",
            Path(self.root, "src/cytomill/api.binpb"),
        )
        flags = [f"--proto_path={folder}", f"--descriptor_set_out={out}"]
        if protoc.main(["protoc", *flags, "cytomill/v1/image_processor.proto"]) != 0:
            raise RuntimeError(f"cannot compile the API in {folder}")
        for model in Path(self.root).parents[1].glob("network/models/*.onnx"):
            shutil.copy(model, Path(self.root, "src/cytomill/train"))
