"""The catalogs in the store, each parsed once per generation."""

from pydantic import ValidationError

from tiergate.api.base import explain
from tiergate.api.catalog import TierCatalog
from tiergate.kube.cache import Cache, Cached
from tiergate.kube.deep_json import TOO_DEEP, is_too_deep


class ParsedCatalogs:
    """The valid catalogs by name, and the fault of each invalid one."""

    def __init__(self, table: Cache) -> None:
        self.valid: dict[str, TierCatalog] = {}
        self.faults: dict[str, str] = {}
        table.listeners.append(self._changed)

    def _changed(self, old: Cached | None, new: Cached | None) -> None:
        if old and new and (old.uid, old.generation) == (new.uid, new.generation):
            return
        # New dicts, so that facts gathered earlier stay as they were.
        valid = {name: catalog for name, catalog in self.valid.items() if not old or name != old.key.name}
        faults = {name: fault for name, fault in self.faults.items() if not old or name != old.key.name}
        if new and is_too_deep(new.body()["spec"]):
            faults[new.key.name] = TOO_DEEP
        elif new:
            try:
                valid[new.key.name] = TierCatalog.model_validate_json(new.raw)
            except ValidationError as error:
                faults[new.key.name] = explain(error)
        self.valid, self.faults = valid, faults
