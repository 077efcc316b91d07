"""The files of a scan: manifests for a pull request, and replies that stay out of Git."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from tiergate.api.meta import ObjectKey
from tiergate.evals.evalset.files import config_map_names, is_logged
from tiergate.intake.fitting import Fit
from tiergate.manifests.agent_file import agent_text, spec_text
from tiergate.manifests.hand_edits import Combine, rewritten
from tiergate.manifests.load import Manifests, add_object, documents_in, load, objects_in, unreadable
from tiergate.manifests.logged_cases import private_folder, write_whole
from tiergate.manifests.write import dump

CATALOG_FILE = "catalog.yaml"
REPLIES_FOLDER = Path(".tiergate/replies")


@dataclass(frozen=True)
class Draft:
    """A file as it would be written. With no `path` it is only read."""

    path: Path | None
    text: str
    manifests: Manifests
    kept: list[str]  # The fields in which someone's edit stands.

    def write(self) -> None:
        if self.path:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(self.path, self.text, private=False)


def _manifests(source: str, text: str, namespace: str) -> Manifests:
    found = Manifests()
    for document in objects_in(documents_in(source, text.encode()), skip_others=False):
        add_object(found, document, source, namespace)
    return found


def saved_in(path: Path, namespace: str = "default") -> Manifests:
    """Without the cases that it names. Raises Problem."""
    try:
        return _manifests(str(path), path.read_text("utf-8-sig"), namespace)
    except (OSError, ValueError, RecursionError) as error:
        raise unreadable(str(path), error) from None


def draft_of(
    path: Path | None, fresh: str, namespace: str = "default", combine: Mapping[str, Combine] | None = None
) -> Draft:
    """Raises Problem."""
    source = str(path or "the manifest that the scan made")
    try:
        new = rewritten(fresh, path.read_text("utf-8-sig") if path and path.exists() else None, combine)
        return Draft(path, new.text, _manifests(source, new.text, namespace), new.kept)
    except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
        raise unreadable(source, error) from None


def file_of(out: Path | None, key: ObjectKey) -> Path | None:
    return out / f"{key.namespace}.{key.name}.yaml" if out else None


def agent_draft(out: Path | None, key: ObjectKey, fit: Fit, *, catalog: str, tier: str) -> Draft:
    spec = spec_text(fit.spec, fit.comments)
    fresh = agent_text(key.name, key.namespace, spec, catalog=catalog, tier=tier)
    fresh += dump(fit.config_maps, explicit_start=True)
    return draft_of(file_of(out, key), fresh, key.namespace, {"EvalSet.casesFrom": _with_own_cases})


def _with_own_cases(listed: Any, logged: Any) -> Any:
    """The new log's cases take the place of the old log's. Files that the team has added stay."""

    def is_own(source: Any) -> bool:
        reference = source.get("configMapKeyRef") if isinstance(source, dict) else None
        return not (isinstance(reference, dict) and is_logged(str(reference.get("name"))))

    return [*logged, *filter(is_own, listed if isinstance(listed, list) else ())]


def add_own_files(found: Manifests, path: Path | None) -> None:
    """Adds the ConfigMaps that a team has put beside the file, if its EvalSet names any. Raises Problem."""
    named = {
        ObjectKey(key.namespace, name)
        for key, each in found.eval_sets.items()
        for name in config_map_names(each.spec)
    }
    if path and path.parent.exists() and named - found.config_maps.keys() - found.logged.keys():
        beside = load([str(path.parent)], next(iter(named)).namespace)
        found.config_maps = beside.config_maps | found.config_maps
        found.logged = beside.logged | found.logged


def replies_of(key: ObjectKey) -> Path:
    return private_folder(REPLIES_FOLDER) / f"{key.namespace}.{key.name}.jsonl"
