"""The manual stays short, and whatever points into it leads somewhere."""

import re
from importlib import import_module
from pathlib import Path

import pytest
import yaml

from dev.generate.reasons import GROUPS
from tiergate.api.reasons import Reason
from tiergate.api.tierdecision import Action
from tiergate.cli.commands.crds import definitions
from tiergate.cli.main import main

PROJECT = Path(__file__).parents[3]
MANUAL = sorted((PROJECT / "docs").glob("*.md"))
PAGES = [*sorted(PROJECT.glob("*.md")), *MANUAL]
FENCED = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)
INLINE = re.compile(r"`[^`]+`")


def prose(page):
    return FENCED.sub("", page.read_text())


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^-\w ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def found_in(folders, pattern):
    """Each match in the code, manifests and templates of these folders. Released fixtures are frozen."""
    return [
        (str(path.relative_to(PROJECT)), match)
        for folder in folders
        for path in sorted((PROJECT / folder).rglob("*"))
        if path.suffix in (".py", ".yaml", ".json", ".tpl", ".txt", ".html") and "fixtures" not in path.parts
        for match in re.findall(pattern, path.read_text())
    ]


def undescribed(schema, path=""):
    for name, field in schema.get("properties", {}).items():
        if not field.get("description") and name != "metadata":
            yield path + name
        yield from undescribed(field.get("items", field), f"{path}{name}.")


def test_the_manual_is_short():
    assert len(MANUAL) <= 20
    assert sum(len(page.read_text().split()) for page in MANUAL) <= 28_000


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_and_anchors_resolve(page):
    links = re.findall(r"\]\((?!\w+:)([^)\s]+)", INLINE.sub("", prose(page)))
    assert [link for link in links if not resolves(page, link)] == []


def test_the_readme_links_to_every_page():
    readme = (PROJECT / "README.md").read_text()
    assert [page.name for page in MANUAL if f"(docs/{page.name}" not in readme] == []


def test_the_pages_that_other_files_name_exist():
    folders = ("charts", "dev", "examples", "gitops", "operator", "tests")
    links = found_in(folders, r"(?<![\w/])docs/[-\w]+\.md(?:#[-\w]+)?")
    assert links
    assert [(file, link) for file, link in links if not resolves(PROJECT / "README.md", link)] == []


def test_each_alerts_default_link_resolves():
    chart = PROJECT / "charts/tiergate"
    url = yaml.safe_load((chart / "values.yaml").read_text())["monitoring"]["prometheusRule"]["runbookUrl"]
    alerts = re.findall(r"- alert: (\w+)", (chart / "files/alerts.yaml").read_text())
    assert alerts
    assert [name for name in alerts if not resolves(PROJECT / "README.md", f"{url}#{name.lower()}")] == []


def test_the_package_points_to_no_file_that_a_wheel_lacks():
    pattern = r"(?<![\w/.-])(?:(?:docs|examples|charts|gitops|schemas|crds)/\S*|(?:README|CHANGELOG)\b)"
    assert found_in(["operator"], pattern) == []


def test_each_reason_has_one_row_in_the_table():
    listed = [name for rows in GROUPS.values() for names in rows for name in names.split()]
    assert sorted(listed) == sorted(Reason), "Edit dev/generate/reasons.py, and run: make crds"


def test_the_reference_has_every_command_and_action():
    page = (PROJECT / "docs/reference.md").read_text()
    commands = set(main.list_commands(None)) - {"crds", "operator"}
    assert {*commands, *Action} - set(re.findall(r"`(\w+)[` ]", page)) == set()


def test_kubectl_explain_describes_every_field():
    schemas = [crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] for crd in definitions()]
    assert [path for schema in schemas for path in undescribed(schema)] == []


def test_the_scripts_that_the_docs_name_can_be_imported():
    for page in PAGES:
        for name in re.findall(r"python -m (dev[.\w]*\w)", page.read_text()):
            import_module(name)
