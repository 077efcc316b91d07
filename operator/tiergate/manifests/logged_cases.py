"""The ConfigMaps of logged calls, which are kept in .tiergate/cases/ and never in a manifest."""

import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tiergate.api.base import Json
from tiergate.api.evalset import Case
from tiergate.evals.casefiles.csv_rows import column_key
from tiergate.evals.casefiles.messages import is_conversation
from tiergate.evals.evalset.files import LOGGED_FOLDER
from tiergate.manifests.write import dump


def reference_of(case: Case) -> Any:
    """The recorded answer of a case as its file has it, before any check has claimed it, or None."""
    turns = [turn.to_json() for turn in case.messages[-1:]] or case.input
    if is_conversation(turns) and turns[-1].get("role") == "assistant":
        return turns[-1]
    return next((value for name, value in case.data.items() if column_key(name) == "reference"), None)


def holds_logged_calls(cases: Iterable[Case]) -> bool:
    """A recorded answer is the one mark that every log leaves, whoever converted it."""
    return any(case.reference is not None or reference_of(case) is not None for case in cases)


def store_logged(config_maps: Iterable[Json], root: Path = Path()) -> Path:
    """Writes each to a file that only its owner reads and Git ignores, and returns their folder.

    They come from `config_maps_of(..., logged=True)`. Raises OSError.
    """
    folder = private_folder(root / LOGGED_FOLDER)
    for config_map in config_maps:
        metadata = config_map["metadata"]
        name = ".".join(filter(None, (metadata["name"], metadata.get("namespace"), "yaml")))
        write_whole(folder / name, dump([config_map]))
    return folder


def private_folder(folder: Path) -> Path:
    """Makes a folder that only its owner reads, and that ignores itself in Git."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)
    write_whole(folder / ".gitignore", "*\n")
    return folder


def write_whole(path: Path, text: str, *, private: bool = True) -> None:
    """Whole or not at all, since other manifests may rest on the file that it replaces."""
    with tempfile.NamedTemporaryFile(dir=path.parent, suffix=".tmp", delete=False) as file:
        file.write(text.encode())
    if not private:
        path.touch()
        shutil.copymode(path, file.name)
    Path(file.name).replace(path)


def find_logged(name: str, manifest: str) -> Path | None:
    """The file of a ConfigMap, in or above the manifest's folder or the current one.

    The name fixes the content, so a file that was written for another namespace serves as well.
    """
    starts = (Path(manifest).absolute().parent, Path.cwd())
    folders = (each / LOGGED_FOLDER for start in starts for each in (start, *start.parents))
    return next((file for folder in folders for file in sorted(folder.glob(f"{name}.*yaml"))), None)
