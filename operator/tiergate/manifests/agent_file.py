"""An agent's EvalSet and AgentTier, as text for people to edit."""

import json
import re
import textwrap
from collections.abc import Mapping

from tiergate.api.base import Json, clip
from tiergate.api.names import AGENT_LABEL
from tiergate.manifests.write import dump

_EVAL_SET = """\
---
# What a cheaper model must get right.{advice}
apiVersion: tiergate.dev/v1alpha1
kind: EvalSet
metadata:
{metadata}
spec:
"""

_AGENT = """\
---
# The operator publishes the model in the ConfigMap {agent}-model. Load it with envFrom.
# Pods are restarted for a new model, or a rollback, only if the Deployment or StatefulSet has:
#   metadata:
#     labels:
#       {label}: {name}
apiVersion: tiergate.dev/v1alpha1
kind: AgentTier
metadata:
{metadata}
spec:
  catalog: {catalog}
  tier: {tier}  # A lower tier is held until the EvalSet passes.
"""


def scalar(text: str) -> str:
    """Unquoted, kubectl would read no as false and 007 as a number."""
    is_word = re.fullmatch(r"(?!(y|n|yes|no|on|off|true|false|null)$)[a-z].*", text, re.IGNORECASE)
    return text if is_word else json.dumps(text)


def spec_text(spec: Json, comments: Mapping[str, str]) -> str:
    """The body of a spec, with each field's comment above it."""
    text = ""
    for name, value in spec.items():
        text += "".join(f"# {line}\n" for line in textwrap.wrap(clip(comments.get(name, "")), 100))
        text += dump([{name: value}]) if value else ""
    return textwrap.indent(text, "  ")


def agent_text(
    agent: str, namespace: str | None, spec: str, *, catalog: str, tier: str, advice: str = ""
) -> str:
    """`spec` is the body of the EvalSet's."""
    metadata = f"  name: {scalar(agent)}" + (f"\n  namespace: {scalar(namespace)}" if namespace else "")
    placed = _AGENT.format(
        agent=agent,
        label=AGENT_LABEL,
        name=scalar(agent),
        metadata=metadata,
        catalog=scalar(catalog),
        tier=scalar(tier),
    )
    return _EVAL_SET.format(advice=advice, metadata=metadata) + spec + placed
