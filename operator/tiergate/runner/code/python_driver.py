"""Runs in the sandbox, with any Python 3: a reply's code, then the tests, and only then prints the proof."""

import inspect
import os
import sys
import types
import unittest
from pathlib import Path
from typing import Any


def take(name: str) -> str:
    path = Path(name)
    text = path.read_text(encoding="utf-8")
    path.unlink()
    return text


def module(name: str, source: str, known: dict[str, Any]) -> types.ModuleType:
    """It is not __main__, so the demonstration with which models like to end their code does not run."""
    made = sys.modules[name] = types.ModuleType(name)
    vars(made).update({key: value for key, value in known.items() if not key.startswith("__")})
    exec(compile(source, f"{name}.py", "exec", dont_inherit=True), vars(made))
    return made


def run_named_tests(tests: types.ModuleType) -> None:
    """Tests in the style of pytest or unittest would otherwise pass without having run."""
    for name, value in list(vars(tests).items()):
        if getattr(value, "__module__", None) != tests.__name__:
            continue
        if isinstance(value, type) and issubclass(value, unittest.TestCase):
            eval_set = unittest.defaultTestLoader.loadTestsFromTestCase(value)
            if not unittest.TextTestRunner().run(eval_set).wasSuccessful():
                sys.exit(1)
        elif isinstance(value, type) and name.startswith("Test"):
            for method in dir(value):
                if method.startswith("test"):
                    call(getattr(value(), method))
        elif name.startswith("test") and callable(value):
            call(value)


def call(test: Any) -> None:
    if inspect.iscoroutine(started := test()):
        import asyncio

        asyncio.run(started)


def main() -> None:
    proof, tests = take("proof"), take("tests.py")
    write, leave = os.write, os._exit
    solution = module("solution", Path("solution.py").read_text(encoding="utf-8"), {})
    run_named_tests(module("tests", tests, vars(solution)))
    write(1, f"\n{proof}\n".encode())
    leave(0)


if __name__ == "__main__":
    main()
