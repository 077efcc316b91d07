"""The Python names that the manual shows."""

import re
from importlib import import_module
from pathlib import Path


def test_the_documented_names_import_and_the_example_runs():
    page = (Path(__file__).parents[3] / "docs" / "reference.md").read_text().partition("\n## Python\n")[2]
    rows = [line.split("|")[2:4] for line in page.splitlines() if line.startswith("| ")][2:]
    assert rows
    for names, modules in ([re.findall(r"`(.+?)`", cell) for cell in row] for row in rows):
        offered = {name for module in modules for name in vars(import_module(f"tiergate.{module}"))}
        assert set(names) <= offered
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
