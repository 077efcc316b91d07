"""The LiteLLM condition of a catalog that asks for aliases, and the state of each alias for the gate."""

import logging
from collections.abc import Callable, Mapping

from tiergate.api.catalog import Catalogs, TierCatalog
from tiergate.api.conditions import Claim, ConditionSpec, conditions
from tiergate.api.meta import Condition, ObjectKey, Status
from tiergate.api.problem import Problem
from tiergate.api.published import AliasState
from tiergate.api.reasons import Reason
from tiergate.controller.settings import Settings
from tiergate.kube import clock
from tiergate.serving.litellm.model_list import asks_for_aliases

log = logging.getLogger(__name__)

_TYPE = "LiteLLM"
_NOT_CONFIGURED = Claim(
    False, Reason.NOT_CONFIGURED, "The operator knows no proxy. Set litellm.namespace in its chart."
)


def _before_any_report(settings: Settings) -> AliasState:
    if not settings.litellm_namespace:
        return AliasState(message=_NOT_CONFIGURED.message)
    if not settings.litellm_deployment:
        return AliasState(
            message="The operator knows no Deployment of the proxy. Set litellm.deployment in its chart."
        )
    return AliasState(sequence=0)


class LiteLLMStatus:
    """Holds what the last pass over the list found, for each catalog's status and each canary."""

    def __init__(
        self, settings: Settings, wake_catalog: Callable[[str], None], wake_agent: Callable[[ObjectKey], None]
    ) -> None:
        self._wake_agent = wake_agent
        self._unknown = _before_any_report(settings)
        self.forget_aliases()
        self._configured, self._wake = bool(settings.litellm_namespace), wake_catalog
        # Installations that divide a cluster share its catalogs, so each has a condition of its own.
        self._alone = "*" in settings.namespaces and not settings.excluded_namespaces
        self._type = _TYPE if self._alone else f"{settings.installation}/{_TYPE}"
        self._shown: dict[str, tuple[int, Claim]] = {}  # With the generation that it is about.

    def state_of(self, agent: ObjectKey) -> AliasState:
        return self._aliases.get(agent, self._others)

    def forget_aliases(self) -> None:
        self._others = self._unknown
        self._aliases: Mapping[ObjectKey, AliasState] = {}

    def show_aliases(self, others: AliasState, aliases: Mapping[ObjectKey, AliasState]) -> None:
        before, self._others, self._aliases = self._aliases, others, aliases
        for agent, state in aliases.items():
            if state != before.get(agent):
                self._wake_agent(agent)

    def show(self, catalogs: Catalogs, usage: Claim, faults: Mapping[str, Problem]) -> None:
        before, self._shown = self._shown, {}
        for name, catalog in catalogs.items():
            if not asks_for_aliases(catalog):
                continue
            own = usage
            if (fault := faults.get(name)) and (usage.holds or usage.reason == Reason.ROLLING_OUT):
                own = Claim(False, fault.reason, f"The model list is incomplete: {fault.message}.")
            self._shown[name] = (catalog.metadata.generation, own)
            if self._shown[name] != before.get(name):
                self._wake(name)
                if not own.holds and own.reason not in (Reason.ROLLING_OUT, Reason.AGENTS_PENDING):
                    log.warning("LiteLLM: %s", own.message, extra={"catalog": name})

    def conditions(self, catalog: TierCatalog | None, before: Status) -> list[Condition]:
        if catalog is None or not asks_for_aliases(catalog):
            return []
        generation = catalog.metadata.generation
        shown = self._shown.get(catalog.metadata.name) if self._configured else (generation, _NOT_CONFIGURED)
        found = {
            each.type: each
            for each in before.conditions
            if each.type == self._type or (not self._alone and each.type.endswith(f"/{_TYPE}"))
        }
        if shown and shown[0] == generation:
            (found[self._type],) = conditions(
                [ConditionSpec(self._type, *shown[1])], before, generation, clock.now()
            )
        return [found[name] for name in sorted(found)]
