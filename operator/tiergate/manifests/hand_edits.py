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

Combine = Callable[[Any, Any], Any]  # The file's value and the new one.


@dataclass(frozen=True)
class Rewritten:
    """A file's new text, and the fields in which it keeps an edit, such as EvalSet.gate."""

    text: str
    kept: list[str]


def rewritten(fresh: str, existing: str | None, combine: Mapping[str, Combine] | None = None) -> Rewritten:
    """A field in `combine` is brought up to date even if it was edited. Raises ValueError for bad YAML."""
    wanted = {
        (each["kind"], each["metadata"]["name"]): each["spec"] for each in yaml_documents(fresh.encode())
    }
    stamps = {
        f"{kind}.{field}": _digest(value)
        for (kind, _), spec in wanted.items()
        for field, value in spec.items()
    }
    if existing is None:
        return Rewritten(_stamped(fresh, stamps), [])
    written = dict(re.findall(r"(\S+)=(\w+)", " ".join(_STAMP_LINE.findall(existing))))
    text, kept, edits = _STAMP_LINE.sub("", existing), [], []
    for kind, spec, node, new in _specs(text, wanted):
        for field in dict.fromkeys([*spec, *new]):
            name, old, value = f"{kind}.{field}", spec.get(field), new.get(field)
            if combine and name in combine:
                value = combine[name](old, value)
            elif old != value and written.get(name) != (None if old is None else _digest(old)):
                kept.append(name)
                stamps = {k: v for k, v in stamps.items() if k != name} | (
                    {name: written[name]} if name in written else {}
                )
                continue
            if old != value:
                edits.append(_edit(text, node, field, value))
    for start, end, replacement in sorted(edits, reverse=True):
        text = text[:start] + replacement + text[end:]
    return Rewritten(_stamped(text, stamps), kept)


def _digest(value: Any) -> str:
    return digest_of(value)[-6:]


def _stamped(text: str, stamps: Mapping[str, str]) -> str:
    listed = " ".join(f"{name}={digest}" for name, digest in sorted(stamps.items()))
    return text + "\n" * (not text.endswith("\n")) + f"{_STAMP} {listed}\n"


def _specs(
    text: str, wanted: Mapping[tuple[str, str], Json]
) -> Iterator[tuple[str, Json, yaml.MappingNode, Json]]:
    """For each wanted object that the text has: its kind, its spec, where that is, and the new spec."""
    documents = [each for each in yaml_documents(text.encode()) if isinstance(each, dict)]
    nodes = [node for node in yaml.compose_all(text, yaml.SafeLoader) if isinstance(node, yaml.MappingNode)]
    for document, node in zip(documents, nodes, strict=True):
        kind, metadata = str(document.get("kind")), document.get("metadata")
        new = wanted.get((kind, str(metadata.get("name")))) if isinstance(metadata, dict) else None
        spec = next((value for key, value in node.value if key.value == "spec"), None)
        if new is not None and isinstance(spec, yaml.MappingNode) and spec.value:
            yield kind, document["spec"], spec, new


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
