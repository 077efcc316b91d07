"""Reads records from files: exports of `history`, `report` or kubectl, and the operator's log."""

import gzip
import io
import json
import re
import sys
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from tiergate.api.base import explain
from tiergate.api.meta import ObjectKey
from tiergate.api.tierdecision import TierDecisionSpec
from tiergate.cli.ui.terminal import CommandError, note

# The first line of a file that is one JSON or YAML document, and not a record or a log entry on each line.
_DOCUMENT = re.compile(r"(\{|\[|---|#.*|(apiVersion|items|kind):.*)\s*")
_MENTIONS_A_RECORD = re.compile(r'"(record|sequence)\\?"')


def read_records(paths: Iterable[str]) -> dict[ObjectKey, list[TierDecisionSpec]]:
    """Each agent's records, oldest first, and each once however many of the files have it."""
    found: defaultdict[ObjectKey, dict[object, tuple[TierDecisionSpec, str]]] = defaultdict(dict)
    for path in paths:
        records = list(_records_in(path))
        if not records:
            note(f"{_shown(path)} has no record.")
        for place, namespace, record in records:
            key = ObjectKey(namespace, record.agent)
            first, where = found[key].setdefault((record.at, record.sequence), (record, place))
            if first != record:
                raise CommandError(f"record {record.sequence} of {key} differs between {where} and {place}")
    return {
        key: sorted((record for record, _ in found[key].values()), key=lambda r: (r.at, r.sequence))
        for key in sorted(found)
    }


def _shown(path: str) -> str:
    return "stdin" if path == "-" else path


def _records_in(path: str) -> Iterator[tuple[str, str, TierDecisionSpec]]:
    try:
        for place, entry in _entries(path):
            for namespace, body in _bodies(entry):
                if not isinstance(namespace, str):
                    raise CommandError(f"{place}: a record has no namespace")
                try:
                    yield place, namespace, TierDecisionSpec.model_validate(body)
                except ValidationError as error:
                    raise CommandError(f"{place}: a record cannot be read ({explain(error)})") from None
    except UnicodeDecodeError:
        raise CommandError(f"{_shown(path)} is not UTF-8 text") from None
    except (OSError, EOFError, zlib.error) as error:
        raise CommandError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    except (yaml.YAMLError, ValueError, RecursionError):
        raise CommandError(f"{_shown(path)} is cut short, or is not valid JSON or YAML") from None


def _entries(path: str) -> Iterator[tuple[str, Any]]:
    """A log is read line by line, since it may be far larger than its records."""
    with ExitStack() as stack:
        raw = sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).open("rb"))
        file = io.TextIOWrapper(gzip.GzipFile(fileobj=raw) if path.endswith(".gz") else raw, "utf-8-sig")
        path = _shown(path)
        lines = enumerate(file, 1)
        first = next((pair for pair in lines if pair[1].strip()), (0, ""))
        if _DOCUMENT.fullmatch(first[1]):
            yield from ((path, document) for document in _documents(first[1] + file.read()))
            return
        for number, line in chain([first], lines):
            if _MENTIONS_A_RECORD.search(line):
                try:
                    # kubectl's --prefix and --timestamps, and the node's log files, put text before the JSON.
                    yield f"{path}:{number}", json.loads(line[line.index("{") :])
                except ValueError:
                    note(f"{path}:{number} is cut short or damaged, so a record may be missing.")


def _documents(text: str) -> Iterator[Any]:
    if text[0] not in "{[":
        yield from yaml.load_all(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        return
    while text := text.lstrip():
        document, end = json.JSONDecoder().raw_decode(text)
        yield document
        text = text[end:]


def _bodies(entry: Any) -> Iterator[tuple[object, object]]:
    """The namespace and the spec of each record in an entry."""
    match entry:
        case list(items) | {"items": list(items)}:
            for item in items:
                yield from _bodies(item)
        case {"record": dict(record)}:
            yield entry.get("namespace"), record
        case {"metadata": dict(metadata), "spec": {"sequence": _, "action": _} as spec}:
            yield metadata.get("namespace"), spec
        case {"sequence": _, "action": _}:
            yield entry.get("namespace"), {name: entry[name] for name in entry if name != "namespace"}
        case {"log": str(line)} | {"line": str(line)} | {"message": str(line)} if line.startswith("{"):
            yield from _bodies(json.loads(line))  # As a log collector wraps a line.
