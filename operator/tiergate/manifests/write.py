"""Writes manifests that kubectl reads back as they were meant."""

import re
from collections.abc import Mapping

import yaml

from tiergate.api.base import Json
from tiergate.api.names import CASES_LABEL
from tiergate.evals.evalset.files import files_of, logged_name
from tiergate.manifests.kubectl_yaml import stays_text


class _Dumper(yaml.SafeDumper):
    """Writes a file's lines as lines, so that its diffs can be read."""

    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        if "\n" in value:
            # A block that ends in blank lines would take in those of the text that it is put into.
            style = '"' if re.search("[\x85\u2028\u2029]|(^|\n)\n\\Z", value) else "|"
        elif tag.endswith(":str") and not stays_text(value):
            style = '"'
        return super().represent_scalar(tag, value, style)

    def ignore_aliases(self, data: object) -> bool:
        return True


def dump(documents: list[Json], *, explicit_start: bool = False) -> str:
    return yaml.dump_all(
        documents, Dumper=_Dumper, sort_keys=False, allow_unicode=True, explicit_start=explicit_start
    )


def config_maps_of(
    parts: list[Json], name: str, namespace: str | None, columns: Mapping[str, str], *, logged: bool = False
) -> tuple[list[Json], list[Json]]:
    """A ConfigMap for each part of a packed file, and the references to them.

    Those of logged text are immutable, and named by their content.
    """
    config_maps, sources = [], []
    for number, part in enumerate(parts, start=1):
        metadata: Json = {"name": name if len(parts) == 1 else f"{name}-{number}"}
        if logged:
            metadata["name"], part = logged_name(name, files_of(part)), {"immutable": True, **part}
        metadata |= {"namespace": namespace} if namespace else {}
        metadata["labels"] = {CASES_LABEL: "true"}
        config_maps.append({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, **part})
        (key,) = part.get("data") or part["binaryData"]
        reference = {"configMapKeyRef": {"name": metadata["name"], "key": key}}
        sources.append(reference | ({"columns": dict(columns)} if columns else {}))
    return config_maps, sources
