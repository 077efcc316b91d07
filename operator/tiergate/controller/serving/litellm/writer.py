"""Writes the ConfigMap that holds the LiteLLM proxy's model_list. One pass covers the fleet."""

import asyncio
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from tiergate.api import names
from tiergate.api.base import Json
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.controller.cache.catalogs import ParsedCatalogs
from tiergate.controller.cache.restores import Restores
from tiergate.controller.cache.store import Store
from tiergate.controller.serving.litellm.facts import AgentStates
from tiergate.controller.settings import Settings
from tiergate.kube import clock
from tiergate.kube.client import CONFIG_MAP, Kube
from tiergate.serving.litellm.model_list import (
    SIZE_LIMIT,
    AgentState,
    ModelList,
    model_list,
    with_no_more_share,
)
from tiergate.serving.litellm.text import Entry, followed_text, plain_text, read_entries
from tiergate.serving.rollout import short_digest

_KEY = "models.yaml"
_ROLE = "litellm"
_OWNER = f"{names.GROUP}/installation"
_SOURCES = f"{names.GROUP}/sources"
_FENCE = f"{names.GROUP}/fence"


@dataclass(frozen=True)
class Written:
    """The list as the ConfigMap has it."""

    revision: str = ""
    entries: Mapping[str, Entry] = field(default_factory=dict)
    held: Problem | None = None  # Why it is not the one that is wanted.


class ListWriter:
    """One leader's writes of the list."""

    def __init__(
        self, kube: Kube, store: Store, settings: Settings, catalogs: ParsedCatalogs, restores: Restores
    ) -> None:
        self._kube, self._store, self._settings = kube, store, settings
        self._catalogs, self._restores = catalogs, restores
        self._namespace, self._name = settings.litellm_namespace, settings.litellm_config_map
        self._states = AgentStates(store)
        # A canary may come and go with no trace in the list. So a new leader writes it once in any case,
        # which fails a write that the last one had under way.
        self._fence = {_FENCE: secrets.token_hex(4)}
        self.wanted = ModelList()
        self.agents: Mapping[str, AgentState] = {}  # What `wanted` was made from.

    async def read(self) -> Json | None:
        current = await self._kube.get(CONFIG_MAP, self._namespace, self._name)
        if current is not None and not self._is_ours(current):
            raise Problem(
                Reason.CONFIG_MAP_NOT_OURS,
                f"the ConfigMap {self._namespace}/{self._name} is not this installation's. "
                "Delete it, or choose another litellm.configMap in the chart",
            )
        return current

    async def write(self, current: Json | None, *, followed: bool, has_callback: bool) -> Written:
        # The list is read before the models that it derives from, and is the precondition of its write.
        # So a leader that has been replaced cannot write an older state over a newer one.
        body, written = self._next(current, followed, has_callback)
        if body != current:
            await asyncio.gather(self._store.models.fetch_all(), self._store.catalogs.fetch_all())
            body, written = self._next(current, followed, has_callback)
        if body != current:
            await (self._kube.replace if current else self._kube.create)(CONFIG_MAP, body)
            self._fence = {}
        return written

    def _is_ours(self, config_map: Json) -> bool:
        metadata = config_map["metadata"]
        found = metadata.get("labels", {}).get(names.ROLE_LABEL), metadata.get("annotations", {}).get(_OWNER)
        return found == (_ROLE, self._settings.installation)

    def _next(self, current: Json | None, followed: bool, has_callback: bool) -> tuple[Json, Written]:
        now, before = clock.now(), _text_of(current)
        self.agents = self._states.by_alias()
        self.wanted = model_list(
            self.agents,
            self._catalogs.valid,
            written=before,
            doubted=self.wanted.doubted,
            now=now,
            followed=followed,
            has_callback=has_callback,
        )
        if current is None:
            self._await_the_whole_fleet(now)
        entries = self.wanted.entries
        body = self._config_map(current, entries, followed)
        if (size := len(_text_of(body))) > SIZE_LIMIT:
            message = f"its {len(entries)} aliases take {size} bytes, and the limit is {SIZE_LIMIT}"
            held = Problem(Reason.TOO_LARGE, message)
        elif body != current and self._restores.under_way(now):
            held = Problem(Reason.RESTORE_IN_PROGRESS, "records are still being restored")
        else:
            return body, Written(_revision_of(body), entries)
        if current is None or not followed:
            raise held
        listed = read_entries(before)
        entries = with_no_more_share(listed, entries)  # A rollback waits for nothing.
        body = current if entries == listed else self._config_map(current, entries, followed)
        return body, Written(_revision_of(body), entries, held)

    def _config_map(self, current: Json | None, entries: Mapping[str, Entry], followed: bool) -> Json:
        def text_for(revision: str) -> str:
            return followed_text(entries, revision) if followed else plain_text(entries)

        body = current or CONFIG_MAP.new({"name": self._name, "namespace": self._namespace})
        revision = _revision_of(body)
        if (text := text_for(revision)) != _text_of(current) or not revision:
            revision = short_digest(text, revision or None)
            text = text_for(revision)
        ours = {
            _OWNER: self._settings.installation,
            _SOURCES: self.wanted.sources,
            names.REVISION_ANNOTATION: revision,
            **(self._fence if followed else {}),
        }
        metadata = body["metadata"]
        labels = metadata.get("labels", {}) | {names.ROLE_LABEL: _ROLE}
        metadata = metadata | {"labels": labels, "annotations": metadata.get("annotations", {}) | ours}
        return body | {"metadata": metadata, "data": {_KEY: text}}

    def _await_the_whole_fleet(self, now: datetime) -> None:
        """A first list has no earlier aliases to keep. An agent that stays in doubt is left out."""
        settle = self._settings.restore_settle
        if alias := next(
            (alias for alias, since in self.wanted.doubted.items() if now < since + settle), None
        ):
            raise Problem(Reason.AGENTS_PENDING, f"{alias} has yet to publish its model")


def _text_of(config_map: Json | None) -> str:
    text: str = config_map.get("data", {}).get(_KEY, "") if config_map else ""
    return text


def _revision_of(config_map: Json) -> str:
    revision: str = config_map["metadata"].get("annotations", {}).get(names.REVISION_ANNOTATION, "")
    return revision
