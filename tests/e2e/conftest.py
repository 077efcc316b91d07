"""One cluster with a real kubelet serves every test: the image is built, and Helm installs the chart."""

import pytest

from dev.testbed.kubelet_cluster import build_image, kubelet_cluster
from dev.testbed.release import Release
from dev.testbed.team import Team


@pytest.fixture(scope="session")
def image():
    return build_image()


@pytest.fixture(scope="session")
def cluster(tmp_path_factory, image):
    """`cluster.load_image(image)` adds further images."""
    with kubelet_cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.load_image(image)
        yield cluster


@pytest.fixture(scope="session")
def kube(cluster):
    return cluster.kube


@pytest.fixture(scope="session")
def models(cluster):
    with cluster.scripted_models() as models:
        yield models


@pytest.fixture(scope="session")
def installed_release(cluster, image):
    release = Release(cluster, image)
    release.upgrade()
    return release


@pytest.fixture
def release(installed_release):
    """`release.upgrade(values)` lasts for one test."""
    if installed_release.changes != {}:
        installed_release.upgrade()
    return installed_release


@pytest.fixture
def team(kube, models, release):
    team = Team(kube, models)
    yield team
    # So that its retries do not take the next test's time.
    for agent in kube.list("AgentTier", team.ns):
        kube.delete("AgentTier", agent["metadata"]["name"], team.ns)
