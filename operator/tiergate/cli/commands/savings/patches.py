"""The recommended edits, as one AgentTier patch for each agent."""

from collections.abc import Mapping
from pathlib import Path

import yaml

from tiergate.api.agenttier import AgentTier
from tiergate.api.meta import ObjectKey
from tiergate.costs.model import Savings
from tiergate.kube.client import AGENT_TIER

_HEADER = "# Recommended by a trial. The gate runs its own eval before it applies this.\n"


def write_patches(folder: Path, savings: Savings, agents: Mapping[ObjectKey, AgentTier]) -> int:
    """Returns how many. Each has the whole spec, so that `plan -f` reads it as it would be."""
    folder.mkdir(parents=True, exist_ok=True)
    movable = [item for item in savings.items if item.recommended]
    for item in movable:
        spec = agents[ObjectKey(item.namespace, item.agent)].spec.to_json() | {"tier": item.recommended}
        patch = AGENT_TIER.new({"name": item.agent, "namespace": item.namespace}, spec=spec)
        # kubectl reads more words as booleans and numbers than PyYAML would put in quotes.
        text = yaml.dump(patch, Dumper=_QuotedValues, sort_keys=False)
        (folder / f"{item.namespace}.{item.agent}.yaml").write_text(_HEADER + text, "utf-8")
    return len(movable)


class _QuotedValues(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        is_word = data[:1].isalpha() and len(data) > 1
        return self.represent_scalar("tag:yaml.org,2002:str", data, None if is_word else '"')


_QuotedValues.add_representer(str, _QuotedValues.represent_str)
