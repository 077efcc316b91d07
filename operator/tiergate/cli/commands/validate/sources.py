"""Reads manifests as `load` does, but goes on after a fault, and knows the line of each field."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import yaml

from tiergate.api.base import Json
from tiergate.api.meta import ObjectKey
from tiergate.api.problem import FieldPath
from tiergate.cli.commands.validate.result import Finding, Severity
from tiergate.evals.casefiles.faults import BadLine
from tiergate.manifests.load import (
    InvalidObject,
    Manifests,
    add_logged,
    add_object,
    documents_in,
    fault_of,
    files_in,
    objects_in,
    read_source,
    unreadable,
)


class Spot(NamedTuple):
    """A field in a manifest file."""

    source: str
    path: FieldPath  # It starts with the document's index.

    def at(self, *more: str | int) -> "Spot":
        return Spot(self.source, (*self.path, *more))


class Sources:
    """The manifests that are being validated, and the findings so far."""

    def __init__(self, paths: Iterable[str], namespace: str, *, recursive: bool) -> None:
        """Raises Problem if a file cannot be opened."""
        self.found = Manifests()
        self.findings: list[Finding] = []
        self.places: dict[tuple[str, ObjectKey], Spot] = {}  # Of invalid objects too.
        self.has_unread_files = False
        self._namespace = namespace
        self._bytes: dict[str, bytes] = {}
        self._nodes: dict[str, list[Any]] = {}
        for source, in_folder in dict(files_in(paths, recursive=recursive)).items():
            try:
                self._bytes[source] = read_source(source)
                self._read(source, in_folder)
            except OSError as error:
                raise unreadable(source, error) from None
            except (ValueError, RecursionError) as error:
                line, fault = (
                    (error.line, error.fault) if isinstance(error, BadLine) else (1, fault_of(error))
                )
                self._add(source, line, "error", fault)
                self.has_unread_files = True
        add_logged(self.found)

    def report(self, place: Spot, message: str, severity: Severity = "error", *, inner_line: int = 0) -> None:
        """`inner_line` counts within the text at that place, which only a | block keeps line for line."""
        line, node = self._locate(place)
        is_block = inner_line and getattr(node, "style", None) == "|"
        self._add(
            place.source, node.start_mark.line + 1 + inner_line if is_block else line, severity, message
        )

    def _add(self, source: str, line: int, severity: Severity, message: str) -> None:
        file = "stdin" if source == "-" else source
        self.findings.append(Finding(file=file, line=line, severity=severity, message=message))

    def _read(self, source: str, in_folder: bool) -> None:
        for index, document in enumerate(documents_in(source, self._bytes[source])):
            place = Spot(source, (index,))
            try:
                for number, item in enumerate(objects_in([document], skip_others=in_folder, first=index + 1)):
                    self._object(item, place if item is document else place.at("items", number))
            except ValueError as error:
                self.report(place, str(error))

    def _object(self, item: Json, place: Spot) -> None:
        with suppress(AttributeError, KeyError, TypeError):  # add_object names what is wrong.
            kind, metadata = item["kind"], item["metadata"]
            namespace = "" if kind == "TierCatalog" else metadata.get("namespace") or self._namespace
            self.places.setdefault((kind, ObjectKey(str(namespace), str(metadata["name"]))), place)
        try:
            add_object(self.found, item, place.source, self._namespace)
        except InvalidObject as error:
            for path, message in error.faults:
                self.report(place.at(*path), message)
        except ValueError as error:
            self.report(place, str(error))

    def _locate(self, place: Spot) -> tuple[int, Any]:
        """The line of the field, or of the nearest one above it that is written."""
        if place.source not in self._nodes:
            self._nodes[place.source] = []
            with suppress(yaml.YAMLError):  # A little JSON is not YAML.
                loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
                self._nodes[place.source] = list(yaml.compose_all(self._bytes[place.source], loader))
        line, node = 1, yaml.SequenceNode("", self._nodes[place.source])
        for part in place.path:
            if isinstance(node, yaml.MappingNode):
                pair = next((pair for pair in node.value if pair[0].value == part), None)
            elif isinstance(node, yaml.SequenceNode) and isinstance(part, int) and part < len(node.value):
                pair = node.value[part], node.value[part]
            else:
                pair = None
            if pair is None:
                return line, None
            line, node = pair[0].start_mark.line + 1, pair[1]
        return line, node
