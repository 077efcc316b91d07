"""Chooses between kind and our own node, for the tests that need a real kubelet."""

from dev.testbed.images import build_image, uses_docker
from dev.testbed.kind_cluster import KindCluster
from dev.testbed.node_cluster import NodeCluster

__all__ = ["build_image", "kubelet_cluster"]


def kubelet_cluster(directory, manifests: str = "") -> KindCluster | NodeCluster:
    """A cluster with a real kubelet, to be entered with `with`: kind if Docker answers, else our own node.

    Both add `load_image(image)` and `scripted_models()` to the members of a Cluster.
    """
    return (KindCluster if uses_docker() else NodeCluster)(directory, manifests)
