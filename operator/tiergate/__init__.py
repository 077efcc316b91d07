"""Holds a model downgrade until an eval passes."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any


class _ReleasedPaths:
    """Turns to `tiergate.released` for a module or a name that has moved, and loads it no sooner."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not name.startswith(("tiergate.api.", "tiergate.gate.", "tiergate.checks")):
            return None

        def moved(attribute: str) -> Any:
            if attribute.startswith("_") and attribute != "__all__":
                raise AttributeError(f"module {name!r} has no attribute {attribute!r}")
            return import_module("tiergate.released").attribute(name, attribute)

        def create_module(spec: ModuleSpec) -> ModuleType:
            module = ModuleType(name)
            vars(module)["__getattr__"] = moved
            return module

        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.origin is None:  # A folder that holds only stale bytecode has no origin.
            spec = import_module("tiergate.released").empty_spec(name)
        if spec is not None:
            vars(spec.loader)["create_module"] = create_module
        return spec


sys.meta_path.insert(0, _ReleasedPaths)
