"""One control plane and one operator serve most tests. Each test has its own namespace and catalog."""

import secrets

import pytest

from dev.testbed.installation import installation


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    with installation(tmp_path_factory.mktemp("cluster")) as installed:
        yield installed


@pytest.fixture(scope="session")
def spare(tmp_path_factory):
    """A second cluster, with no operator: to restore into, and to restart without troubling other tests."""
    with installation(tmp_path_factory.mktemp("spare")) as installed:
        yield installed


@pytest.fixture(scope="session")
def cluster(installed):
    return installed.cluster


@pytest.fixture(scope="session")
def kube(cluster):
    return cluster.kube


@pytest.fixture(scope="session")
def operator(installed):
    with installed.operator("--exclude-namespace=own-*", "--start-timeout=30s") as operator:
        yield operator
        assert not [line for line in operator.log() if line["level"] == "ERROR"]


@pytest.fixture
def team(installed, operator):
    team = installed.team()
    yield team
    # So that its retries do not take the next test's time.
    for agent in team.kube.list("AgentTier", team.ns):
        team.kube.delete("AgentTier", agent["metadata"]["name"], team.ns)


@pytest.fixture
def own_team(installed):
    """A team that the shared operator leaves alone, for tests that start and stop one themselves."""
    return installed.team(f"own-{secrets.token_hex(3)}")


@pytest.fixture
def own_operator(installed, own_team):
    """Makes an operator that serves own_team alone. It is not started yet."""
    made = []

    def make(*args):
        name = f"{own_team.ns}-{len(made)}"
        made.append(installed.operator(f"--namespace={own_team.ns}", *args, name=name))
        return made[-1]

    yield make
    for operator in made:
        operator.kill()
