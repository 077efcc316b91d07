"""Writes a file of manifests again, and keeps what people have changed in it.

The file's last line has a digest of each field of a spec as it was written. A field that no longer has that
digest is someone's own. The file is edited as text, so comments and other objects stay as they are.
"""

import json
import re
import textwrap
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import yaml

from tiergate.api.base import Json, digest_of
from tiergate.manifests.kubectl_yaml import yaml_documents
from tiergate.manifests.write import dump

_STAMP = "# tiergate scan keeps your edits. It wrote:"
_STAMP_LINE = re.compile(rf"^{_STAMP}(.*)\n?", re.MULTILINE)

_BODIES = ("spec", "data", "binaryData")

Combine = Callable[[Any, Any], Any]  # The file's value and the new one.


@dataclass(frozen=True)
class Rewritten:
    """A file's new text, and the fields in which it keeps an edit, such as EvalSet.gate."""

    text: str
    kept: list[str]


def rewritten(fresh: str, existing: str | None, combine: Mapping[str, Combine] | None = None) -> Rewritten:
    """A field in `combine` is brought up to date even if it was edited. Raises ValueError for bad YAML."""
    wanted = {_identity(each): each for each in _documents(fresh)}
    stamps = {
        f"{kind}.{field}": _digest(value)
        for (kind, _), each in wanted.items()
        for field, value in _body(each).items()
    }
    if existing is None:
        return Rewritten(_stamped(fresh, stamps), [])
    written = dict(re.findall(r"(\S+)=(\w+)", " ".join(_STAMP_LINE.findall(existing))))
    text, kept, edits = _STAMP_LINE.sub("", existing), [], []
    for document, node in _bodies(text):
        if (update := wanted.pop(_identity(document), None)) is None:
            continue
        before, after = _body(document), _body(update)
        for field in dict.fromkeys([*before, *after]):
            name, old, new = f"{document['kind']}.{field}", before.get(field), after.get(field)
            if combine and name in combine:
                new = combine[name](old, new)
            elif old != new and written.get(name, _digest(None)) != _digest(old):
                kept.append(name)
                stamps[name] = written.get(name, _digest(None))
                continue
            if old != new:
                edits.append(_edit(text, node, field, new))
    for start, end, replacement in sorted(edits, reverse=True):
        text = text[:start] + replacement + text[end:]
    # An object that was written before has been moved or deleted on purpose.
    added = [each for (kind, _), each in wanted.items() if not any(n.startswith(f"{kind}.") for n in written)]
    return Rewritten(_stamped(_ended(text) + dump(added, explicit_start=True), stamps), kept)


def _documents(text: str) -> list[Json]:
    """As kubectl reads them, in plain types."""
    return [json.loads(json.dumps(each)) for each in yaml_documents(text.encode()) if isinstance(each, dict)]


def _identity(document: Json) -> tuple[str, str]:
    metadata = document.get("metadata")
    return str(document.get("kind")), str(metadata.get("name")) if isinstance(metadata, dict) else ""


def _body(document: Json) -> Json:
    return next((document[key] for key in _BODIES if key in document), {})


def _ended(text: str) -> str:
    return text.removesuffix("\n") + "\n"


def _digest(value: Any) -> str:
    return digest_of(value)[-6:]


def _stamped(text: str, stamps: Mapping[str, str]) -> str:
    listed = " ".join(f"{name}={digest}" for name, digest in sorted(stamps.items()))
    return f"{_ended(text)}{_STAMP} {listed}\n"


def _bodies(text: str) -> Iterator[tuple[Json, yaml.MappingNode]]:
    """Each object that has a body, and where that is."""
    documents = _documents(text)
    nodes = [node for node in yaml.compose_all(text, yaml.SafeLoader) if isinstance(node, yaml.MappingNode)]
    for document, node in zip(documents, nodes, strict=True):
        body = next((value for key, value in node.value if key.value in _BODIES), None)
        if isinstance(body, yaml.MappingNode) and body.value:
            yield document, body


def _end(text: str, node: yaml.Node) -> int:
    """A block's own end is past the comments that follow it."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        last = node.value[-1]
        return _end(text, last[1] if isinstance(node, yaml.MappingNode) else last)
    return len(text[: node.end_mark.index].rstrip())


def _edit(text: str, spec: yaml.MappingNode, field: str, value: Any) -> tuple[int, int, str]:
    """The part of the text to replace so that the field has the value, and with what. None removes it."""
    first = spec.value[0][0].start_mark
    if spec.flow_style:
        entry, gap = f"{field}: {json.dumps(value)}", ", "
    else:
        indent = " " * first.column
        entry, gap = (
            textwrap.indent(dump([{field: value}]), indent).strip() * (value is not None),
            f"\n{indent}",
        )
    for key, old in spec.value:
        if key.value == field:
            return key.start_mark.index, _end(text, old), entry
    return first.index, first.index, entry + gap
