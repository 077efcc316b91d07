"""Which cluster and namespace a command reads."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ClusterOptions:
    """kubectl's options of the same names."""

    namespace: str | None = None
    all_namespaces: bool = False
    context: str | None = None
    kubeconfig: str | None = None
