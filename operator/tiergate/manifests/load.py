"""Reads tiergate's resources and ConfigMaps from files, as a cluster would receive them from kubectl."""

import json
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from tiergate.api.agenttier import AgentTier
from tiergate.api.base import Json
from tiergate.api.catalog import TierCatalog
from tiergate.api.evalset import EvalSet
from tiergate.api.failover import Failover
from tiergate.api.meta import ObjectKey, Resource
from tiergate.api.names import API_VERSION, GROUP
from tiergate.api.problem import FieldPath, Place, Problem, dotted
from tiergate.api.reasons import Reason
from tiergate.evals.casefiles.faults import BadLine
from tiergate.evals.casefiles.numbers import WrittenNumber, remembering
from tiergate.evals.evalset.files import logged_config_maps
from tiergate.manifests.altered_values import altered_expectations
from tiergate.manifests.kubectl_yaml import WrittenMapping, whole_as_int, yaml_documents
from tiergate.manifests.logged_cases import find_logged

MAX_FILE_MIB = 128
SUFFIXES = (".yaml", ".yml", ".json")
_OWN_KINDS = ("TierCatalog", "AgentTier", "EvalSet", "TierTrial", "Failover")
_OPERATOR_KINDS = ("EvalRun", "TierDecision", "NameReservation")
_CLUSTER_KINDS = ("TierCatalog", "Failover")
_METADATA = {
    *("name", "namespace", "labels", "annotations", "uid", "generation", "generateName", "resourceVersion"),
    *("creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "finalizers", "selfLink"),
    *("managedFields", "ownerReferences"),
}
_NEEDS_QUOTES = (
    "put the value in quotes: it is compared as text, and without them 3.10 becomes 3.1, and no becomes false"
)

R = TypeVar("R", bound=Resource)


class _ConfigMap(Resource):
    data: dict[str, str] | None = None
    binary_data: dict[str, str] | None = None
    immutable: bool | None = None


@dataclass
class Manifests:
    """The objects that a set of files holds, by kind and name."""

    catalogs: dict[str, TierCatalog] = field(default_factory=dict)
    agents: dict[ObjectKey, AgentTier] = field(default_factory=dict)
    eval_sets: dict[ObjectKey, EvalSet] = field(default_factory=dict)
    config_maps: dict[ObjectKey, Json] = field(default_factory=dict)  # As the API server would return them.
    sources: dict[tuple[str, ObjectKey], str] = field(default_factory=dict)  # (kind, key): its file.
    logged: dict[ObjectKey, Json] = field(default_factory=dict)  # ConfigMaps found in .tiergate/cases/.


class InvalidObject(ValueError):
    """An object that the API server would refuse. `faults` has each fault with the path to its field."""

    def __init__(self, subject: str, faults: list[tuple[FieldPath, str]]) -> None:
        self.faults = [
            (path, ": ".join(filter(None, (subject, dotted(path), text)))) for path, text in faults
        ]
        super().__init__(self.faults[0][1])


def load(paths: Iterable[str], namespace: str = "default", *, recursive: bool = False) -> Manifests:
    """`namespace` is for objects that name none. Raises Problem, with the file and the field."""
    found = Manifests()
    for source, in_folder in files_in(paths, recursive=recursive):
        try:
            for document in objects_in(documents_in(source, read_source(source)), skip_others=in_folder):
                add_object(found, document, source, namespace)
        except (OSError, RecursionError, ValueError) as error:
            raise unreadable(source, error) from None
    add_logged(found)
    return found


def add_logged(found: Manifests) -> None:
    """Adds the logged cases that the EvalSets name, as far as this checkout has them. Raises Problem."""
    for owner, eval_set in found.eval_sets.items():
        for name in logged_config_maps(eval_set.spec):
            key = ObjectKey(owner.namespace, name)
            if key in found.config_maps or not (file := find_logged(name, found.sources["EvalSet", owner])):
                continue
            source, stored = str(file), Manifests()
            try:
                for document in objects_in(documents_in(source, read_source(source)), skip_others=False):
                    add_object(stored, document, source, owner.namespace)
                if [each.name for each in stored.config_maps] != [name]:
                    raise ValueError(f"expected the ConfigMap {name}; run `tiergate init --cases` again")
            except (OSError, RecursionError, ValueError) as error:
                raise unreadable(source, error) from None
            (found.logged[key],) = stored.config_maps.values()


def fault_of(error: Exception) -> str:
    if isinstance(error, OSError):
        return str(error.strerror)
    return "nested too deeply" if isinstance(error, RecursionError) else str(error)


def unreadable(source: str, error: Exception) -> Problem:
    place = Place(
        file="stdin" if source == "-" else source,
        line=error.line if isinstance(error, BadLine) else None,
        field=error.faults[0][0] if isinstance(error, InvalidObject) else (),
    )
    return Problem(Reason.MANIFEST_INVALID, f"{place.file}: {fault_of(error)}", place)


def files_in(paths: Iterable[str], *, recursive: bool = False) -> Iterator[tuple[str, bool]]:
    for path in paths:
        if path == "-" or not Path(path).is_dir():
            yield path, False
            continue
        files = sorted(
            file
            for file in Path(path).glob("**/*" if recursive else "*")
            if file.suffix.lower() in SUFFIXES
            and not file.is_dir()
            and not any(part.startswith(".") for part in file.relative_to(path).parts)
        )
        if not files:
            raise Problem(Reason.MANIFEST_INVALID, f"{path}: the folder has no .yaml, .yml or .json file")
        yield from ((str(file), True) for file in files)


def _unique_keys(pairs: list[tuple[str, Any]]) -> Json:
    if len(mapping := WrittenMapping(pairs)) < len(pairs):
        raise ValueError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]} is there twice")
    mapping.altered = frozenset(key for key, value in pairs if isinstance(value, WrittenNumber))
    return mapping


def _decimal(text: str) -> float:
    number = whole_as_int(float(text))
    return number if isinstance(number, int) else remembering(number, text)


def _not_a_number(word: str) -> None:
    raise ValueError(f"{word} is no JSON number")


def read_source(source: str) -> bytes:
    limit = MAX_FILE_MIB << 20
    if source == "-":
        data = sys.stdin.buffer.read(limit + 1)
    else:
        with Path(source).open("rb") as file:
            data = file.read(limit + 1)
    if len(data) > limit:
        raise ValueError(f"larger than the limit of {MAX_FILE_MIB} MiB")
    return data


def documents_in(source: str, data: bytes) -> list[Any]:
    if not source.lower().endswith(".json") and not data.lstrip().startswith(b"{"):
        return yaml_documents(data)
    try:
        return [
            json.loads(
                data,
                object_pairs_hook=_unique_keys,
                parse_float=_decimal,
                parse_constant=_not_a_number,
            )
        ]
    except json.JSONDecodeError as error:
        if not source.lower().endswith(".json"):
            return yaml_documents(data)  # A YAML flow mapping starts with a brace too.
        raise BadLine(error.lineno, f"not valid JSON: {error.msg}") from None


def objects_in(documents: list[Any], *, skip_others: bool, first: int = 1) -> Iterator[Json]:
    """A folder may hold case files and Helm values beside its manifests. A file that is named may not."""
    for number, document in enumerate(documents, first):
        is_mapping = isinstance(document, dict)
        kind = document.get("kind") if is_mapping else None
        if not isinstance(kind, str):
            if document is not None and (not skip_others or (is_mapping and "apiVersion" in document)):
                raise ValueError(f"document {number} has no kind, so it is no Kubernetes manifest")
        elif kind.endswith("List") and "items" in document:
            if not isinstance(items := document["items"] or [], list):
                raise ValueError(f"{kind}: items must be a list")
            # The API server leaves the kind out of the items of a typed list.
            implied = {"kind": kind.removesuffix("List") or None, "apiVersion": document.get("apiVersion")}
            items = [implied | item if isinstance(item, dict) else item for item in items]
            yield from objects_in(items, skip_others=False)
        else:
            yield document


def add_object(found: Manifests, document: Json, source: str, namespace: str) -> None:
    kind, version = document["kind"], document.get("apiVersion")
    if str(version).partition("/")[0] == GROUP or kind in _OWN_KINDS:
        if kind not in _OWN_KINDS + _OPERATOR_KINDS:
            raise ValueError(f"{GROUP} has no kind {kind}; use one of {', '.join(_OWN_KINDS)}")
        if version != API_VERSION:
            raise ValueError(f"{kind}: apiVersion must be {API_VERSION}")
    elif (kind, version) != ("ConfigMap", "v1"):
        return
    if kind in _OPERATOR_KINDS:
        return
    metadata = document.get("metadata")
    if not isinstance(metadata, dict) or not isinstance(metadata.get("name"), str):
        raise ValueError(f"{kind}: metadata.name is missing, or is not text")
    metadata = metadata | {"namespace": metadata.get("namespace") or namespace}
    key = ObjectKey("" if kind in _CLUSTER_KINDS else str(metadata["namespace"]), metadata["name"])
    body = {name: value for name, value in document.items() if name not in ("apiVersion", "kind", "status")}
    body["metadata"] = metadata

    def keep(table: dict[Any, Any], name: str | ObjectKey, value: object) -> None:
        if table.setdefault(name, value) != value:
            raise ValueError(f"differs from the one in {found.sources[kind, key]}; keep one of them")
        found.sources.setdefault((kind, key), source)

    faults = _stray_fields(kind, body)
    try:
        if kind == "TierCatalog":
            keep(found.catalogs, key.name, _parse(TierCatalog, body))
        elif kind == "AgentTier":
            keep(found.agents, key, _parse(AgentTier, body))
        elif kind == "EvalSet":
            eval_set = _parse(EvalSet, body)
            faults += [(path, _NEEDS_QUOTES) for path in altered_expectations(eval_set.spec, body["spec"])]
            keep(found.eval_sets, key, eval_set)
        elif kind == "TierTrial":  # No command acts on these two, so they are only checked.
            from tiergate.api.tiertrial import TierTrial  # It is slow to import, and rare.

            _parse(TierTrial, body)
        elif kind == "Failover":
            _parse(Failover, body)
        else:
            keep(found.config_maps, key, _parse(_ConfigMap, body).to_json())
    except ValidationError as error:
        faults += [(fault["loc"], fault["msg"].removeprefix("Value error, ")) for fault in error.errors()]
    except ValueError as error:
        faults.append(((), str(error)))
    if faults:
        raise InvalidObject(f"{kind} {key}", faults)


def _stray_fields(kind: str, body: Json) -> list[tuple[FieldPath, str]]:
    """A block with the wrong indentation would otherwise be ignored, and its defaults used."""
    known = {info.alias for info in _ConfigMap.model_fields.values()} if kind == "ConfigMap" else {"spec"}
    stray: list[FieldPath] = [(name,) for name in body if name not in {"metadata", *known}]
    stray += [("metadata", name) for name in body["metadata"] if name not in _METADATA]
    return [(path, "unknown field; check its spelling and indentation") for path in stray]


def _parse(model: type[R], body: Json) -> R:
    text = json.dumps(body)
    try:
        return model.model_validate_json(text, strict=True, by_name=False)
    except ValidationError as error:
        # The API server drops a null where the schema has no room for it, as in a bare `checks:`.
        pruned = json.loads(text)
        for fault in error.errors():
            if fault["input"] is None and fault["type"] != "extra_forbidden":
                *parents, name = fault["loc"]
                if isinstance(parent := reduce(getitem, parents, pruned), dict):
                    parent.pop(name, None)
        return model.model_validate_json(json.dumps(pruned), strict=True, by_name=False)
