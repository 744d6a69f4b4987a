"""Both ends of the ML-Agents protocol, on Unity's own `mlagents_envs`.

Import this package before `mlagents_envs` 0.28, which otherwise fails on current protobuf or NumPy.
"""

import ast
import os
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


class _ProtobufLoader(SourceFileLoader):
    """Builds a `_pb2` module from the descriptor in it, since protobuf refuses its old code."""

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


class _ProtobufFinder(MetaPathFinder):
    def find_spec(self, name: str, path: Any, _target: Any = None) -> ModuleSpec | None:
        if not (name.startswith(_GENERATED) and name.endswith("_pb2")):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and spec.origin:
            spec.loader = _ProtobufLoader(name, spec.origin)
        return spec


if find_spec("mlagents_envs") is None:
    raise SocNavError(f"ML-Agents is not installed; {how_to_install('mlagents')}")
vars(np).setdefault("bool", np.bool_)  # absent from NumPy 1.24 to 1.26
sys.meta_path.insert(0, _ProtobufFinder())
# Otherwise gRPC also logs a port in use or a disconnect, which we already report in one line.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
