"""Lets the unmodified `mlagents_envs` 0.28 run on current protobuf and NumPy."""

import ast
import sys
from importlib import import_module
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import numpy as np

from socnav_sim.errors import SocNavError, how_to_install

_GENERATED = "mlagents_envs.communicator_objects."


class _Rebuilder(SourceFileLoader):
    """Builds a generated module from the descriptor in it, as protobuf refuses its old code."""

    def exec_module(self, module: ModuleType) -> None:
        pool = import_module("google.protobuf.descriptor_pool").Default()
        builder = import_module("google.protobuf.internal.builder")
        description = import_module("google.protobuf.descriptor_pb2").FileDescriptorProto
        (serialised,) = (
            ast.literal_eval(node.value.args[0]).encode("latin1")
            for node in ast.walk(ast.parse(self.get_data(self.path)))
            if isinstance(node, ast.keyword)
            and node.arg == "serialized_pb"
            and isinstance(node.value, ast.Call)
        )
        for dependency in description.FromString(serialised).dependency:
            import_module(dependency.removesuffix(".proto").replace("/", ".") + "_pb2")
        vars(module)["DESCRIPTOR"] = descriptor = pool.AddSerializedFile(serialised)
        builder.BuildTopDescriptorsAndMessages(descriptor, module.__name__, vars(module))


class _RebuildingFinder(MetaPathFinder):
    def find_spec(self, name: str, path: Any, _target: Any = None) -> ModuleSpec | None:
        if not (name.startswith(_GENERATED) and name.endswith("_pb2")):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and spec.origin:
            spec.loader = _Rebuilder(name, spec.origin)
        return spec


def install() -> None:
    if find_spec("mlagents_envs") is None:
        raise SocNavError(f"ML-Agents is not installed; {how_to_install('mlagents')}")
    vars(np).setdefault("bool", np.bool_)  # absent from NumPy 1.24 to 1.26
    sys.meta_path.insert(0, _RebuildingFinder())
