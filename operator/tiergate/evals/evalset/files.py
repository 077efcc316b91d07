"""The files that an EvalSet refers to, read from ConfigMaps wherever those are kept."""

import base64
import re
from collections.abc import Callable, Mapping

from tiergate.api.base import Json, digest_bytes, digest_of
from tiergate.api.evalset import ConfigMapKeyRef, EvalSetSpec, FileSource
from tiergate.api.names import CASES_LABEL
from tiergate.api.problem import FieldPath, Place, Problem
from tiergate.api.reasons import Reason
from tiergate.evals.casefiles.faults import OnFault, invalid, refuse

Files = Mapping[tuple[str, str], bytes]  # By ConfigMap name and key.
ConfigMaps = Callable[[str], Json | None]  # Finds one by name, in the EvalSet's namespace.

LOGGED_FOLDER = ".tiergate/cases/"
APPLY_LOGGED = f"kubectl apply --server-side -f {LOGGED_FOLDER}"
_LOGGED_NAME = re.compile(r"(.+)-logged-[0-9a-f]{16}")


def logged_name(stem: str, files: Mapping[str, bytes]) -> str:
    """The name of a ConfigMap of logged text. Its hash lets a manifest pin what it must not show."""
    digest = digest_of({key: digest_bytes(content) for key, content in files.items()})
    return f"{stem}-logged-{digest.removeprefix('sha256:')[:16]}"


def is_logged(name: str) -> bool:
    return bool(_LOGGED_NAME.fullmatch(name))


def logged_config_maps(spec: EvalSetSpec) -> list[str]:
    return list(filter(is_logged, config_map_names(spec)))


def references(spec: EvalSetSpec) -> dict[ConfigMapKeyRef, FieldPath]:
    """Each file, with a field that names it."""
    sources: list[tuple[FileSource | None, FieldPath]] = [
        (spec.request.system_from, ("request", "systemFrom")),
        (spec.request.tools_from, ("request", "toolsFrom")),
        (spec.request.response_schema_from, ("request", "responseSchemaFrom")),
        *((source, ("casesFrom", index)) for index, source in enumerate(spec.cases_from)),
        *((source, ("harness", "files")) for source in (spec.harness.files if spec.harness else ())),
    ]
    return {source.config_map_key_ref: ("spec", *field) for source, field in sources if source}


def config_map_names(spec: EvalSetSpec) -> list[str]:
    return sorted({ref.name for ref in references(spec)})


def files_of(config_map: Json) -> dict[str, bytes]:
    try:
        # A lone surrogate is kept, so that the reader can name its line.
        text = {k: v.encode(errors="surrogatepass") for k, v in (config_map.get("data") or {}).items()}
        return text | {k: base64.b64decode(v) for k, v in (config_map.get("binaryData") or {}).items()}
    except (AttributeError, TypeError, ValueError):
        name = (config_map.get("metadata") or {}).get("name")
        message = f"the ConfigMap {name} must hold text in data and base64 in binaryData"
        raise invalid(message, Place(config_map=name)) from None


def _not_found(ref: ConfigMapKeyRef, place: Place, *, has_config_map: bool) -> Problem:
    if has_config_map:
        return Problem(Reason.CASES_NOT_FOUND, f"the ConfigMap {ref.name} has no key {ref.key}", place)
    message = f"there is no ConfigMap {ref.name} with the label {CASES_LABEL}"
    if is_logged(ref.name):
        message = (
            f"the logged cases in the ConfigMap {ref.name} are kept out of Git, and are not in this "
            f"namespace yet; where the EvalSet was made, run `{APPLY_LOGGED}`, with -n if its "
            "manifest names no namespace"
        )
    return Problem(Reason.CASES_NOT_FOUND, message, place)


def _as_named(name: str, files: dict[str, bytes]) -> dict[str, bytes]:
    """Even an immutable ConfigMap can be deleted and made again, with cases that nobody reviewed."""
    if (logged := _LOGGED_NAME.fullmatch(name)) and logged_name(logged[1], files) != name:
        raise invalid(
            f"the ConfigMap {name} does not hold what the hash in its name stands for; delete it, edit the "
            "case file instead, and run `tiergate init --cases` again"
        )
    return files


def read_files(spec: EvalSetSpec, config_maps: ConfigMaps, on_fault: OnFault = refuse) -> Files:
    """A ConfigMap without the label counts as missing, since the operator does not see it.

    `config_maps` may raise a Problem of its own, to say more than that one is missing.
    """
    contents: dict[str, dict[str, bytes]] = {}
    files = {}
    for ref, field in references(spec).items():
        place = Place(field=field)
        try:
            if ref.name not in contents:
                config_map = config_maps(ref.name)
                if not config_map or CASES_LABEL not in (config_map["metadata"].get("labels") or {}):
                    raise _not_found(ref, place, has_config_map=False)
                contents[ref.name] = _as_named(ref.name, files_of(config_map))
            if ref.key not in contents[ref.name]:
                raise _not_found(ref, place, has_config_map=True)
            files[ref.name, ref.key] = contents[ref.name][ref.key]
        except Problem as problem:
            on_fault(problem if problem.place.config_map else Problem(problem.reason, problem.message, place))
    return files


def file_in(files: Files, ref: ConfigMapKeyRef) -> tuple[Place, bytes]:
    place = Place(config_map=ref.name, file=ref.key)
    if (ref.name, ref.key) not in files:
        raise _not_found(ref, place, has_config_map=any(name == ref.name for name, _ in files))
    return place, files[ref.name, ref.key]
