"""A kubeconfig makes tiergate the same user as it makes kubectl, or is refused by name."""

import json
import os

import pytest
import yaml

from dev.testbed.processes import free_port, run
from dev.testbed.relay import relay
from dev.testbed.tools import tool
from tiergate.kube.client import ApiError, Kind, Kube
from tiergate.kube.credentials import Credentials, NoCredentials

EXEC_API = "client.authentication.k8s.io/v1"
REVIEW = Kind("authentication.k8s.io/v1", "SelfSubjectReview", "selfsubjectreviews")


class Files:
    """Writes variants of the administrator's kubeconfig, and credential plugins beside it."""

    def __init__(self, cluster, folder):
        self.cluster, self.folder = cluster, folder
        self.base = yaml.safe_load(cluster.kubeconfig.read_text())
        self.token = self.base["users"][0]["user"]["token"]
        self.port = int(self.base["clusters"][0]["cluster"]["server"].rpartition(":")[2])

    def kubeconfig(self, user=None, **cluster):
        config = json.loads(json.dumps(self.base))
        config["clusters"][0]["cluster"] |= cluster
        config["users"][0]["user"] = user or {"token": self.token}
        (self.folder / "config").write_text(yaml.safe_dump(config))
        return str(self.folder / "config")

    def plugin(self, before="", status=None, **fields):
        answer = {"apiVersion": EXEC_API, "kind": "ExecCredential", "status": status or {"token": self.token}}
        (self.folder / "login").write_text(f"#!/bin/sh\n{before}\necho '{json.dumps(answer)}'\n")
        (self.folder / "login").chmod(0o700)
        return {"exec": {"apiVersion": EXEC_API, "command": "./login", "interactiveMode": "Never", **fields}}

    def unreachable(self):
        """Nothing listens there. Go uses no proxy for `localhost`, and compares that name in lower case."""
        return {"server": f"https://LOCALHOST:{free_port()}", "tls-server-name": "kubernetes.default.svc"}

    async def same_user(self, kubeconfig, **env):
        argv = [tool("kubectl"), "auth", "whoami", "--output=json"]
        theirs = run(argv, env=self.cluster.env | {"KUBECONFIG": kubeconfig} | env, cwd="/").stdout
        ours = await whoami(await Credentials.load(kubeconfig, None))
        assert ours == json.loads(theirs)["status"]["userInfo"]
        return ours


async def whoami(credentials):
    async with credentials.session() as session:
        review = await Kube(session, credentials.server).create(REVIEW, REVIEW.new({}))
    return review["status"]["userInfo"]


@pytest.fixture
def files(cluster, tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    return Files(cluster, tmp_path)


async def test_impersonation(files):
    other = {"as": "nobody", "as-uid": "7", "as-groups": ["a", "b"], "as-user-extra": {"a.io/b": ["1", "2"]}}
    user = await files.same_user(files.kubeconfig({"token": files.token, **other}))
    assert (user["username"], user["groups"][:2], user["extra"]) == (
        "nobody",
        ["a", "b"],
        {"a.io/b": ["1", "2"]},
    )


async def test_a_plugin_beside_the_file_gets_the_cluster_and_can_prompt(files, capfd):
    script = 'echo "$KUBERNETES_EXEC_INFO" >"$SEEN"; echo "Enter the code ABCD" >&2'
    seen = files.folder / "seen"
    user = files.plugin(
        script, provideClusterInfo=True, env=[{"name": "SEEN", "value": str(seen)}], args=None
    )
    extensions = [{"name": "client.authentication.k8s.io/exec", "extension": {"audience": "a"}}]
    assert (await files.same_user(files.kubeconfig(user, extensions=extensions)))["username"] == "admin"
    assert "Enter the code ABCD" in capfd.readouterr().err
    cluster = files.base["clusters"][0]["cluster"] | {"config": {"audience": "a"}}
    assert json.loads(seen.read_text())["spec"] == {"interactive": False, "cluster": cluster}


async def test_credentials_in_the_file_come_before_a_plugin_and_a_token_file_before_a_token(files):
    operator = yaml.safe_load(files.cluster.operator_kubeconfig.read_text())["users"][0]["user"]
    assert (await files.same_user(files.kubeconfig(files.plugin() | operator)))["username"] == "operator"
    (files.folder / "token").write_text(f"{files.token}\n")
    assert (await files.same_user(files.kubeconfig(operator | {"tokenFile": "token"})))["username"] == "admin"


async def test_a_plugin_runs_again_only_when_its_token_has_expired(files, monkeypatch):
    monkeypatch.setattr("tiergate.kube.credentials._RELOAD_SECONDS", 0)
    for year, runs in ((2999, 1), (2001, 2)):
        status = {"token": files.token, "expirationTimestamp": f"{year}-01-01T00:00:00Z"}
        user = files.plugin(f"echo >>{files.folder}/{year}", status)
        await whoami(await Credentials.load(files.kubeconfig(user), None))
        assert (files.folder / str(year)).read_text() == "\n" * runs


@pytest.mark.parametrize("scheme", ["http", "socks5"])
async def test_a_proxy_url(files, scheme):
    with relay(files.port) as address:
        kubeconfig = files.kubeconfig(**files.unreachable(), **{"proxy-url": f"{scheme}://{address}"})
        await files.same_user(kubeconfig)
    with pytest.raises(ApiError, match="no answer from the API server"):
        await whoami(await Credentials.load(kubeconfig, None))


async def test_a_proxy_from_the_environment(files, monkeypatch):
    with relay(files.port) as address:
        monkeypatch.setenv("HTTPS_PROXY", address)
        await files.same_user(files.kubeconfig(**files.unreachable()), HTTPS_PROXY=address)
    await files.same_user(files.kubeconfig(), HTTPS_PROXY=address)  # Loopback is never proxied.


@pytest.mark.parametrize(
    ("user", "named"),
    [
        ({"token": "t", "as-groups": ["a"]}, "as-groups"),
        ({"auth-provider": {"name": "azure"}, "token": "t"}, "the auth-provider azure"),
        (
            {"exec": {"apiVersion": EXEC_API, "command": "absent", "installHint": "Get\nit."}},
            "absent.*Get it",
        ),
        ({"exec": {"apiVersion": EXEC_API, "command": "false"}}, "false exited with 1"),
        ({"exec": {"apiVersion": EXEC_API, "command": "true"}}, "true printed no"),
        ({"exec": {"apiVersion": EXEC_API, "command": "true", "interactiveMode": "Always"}}, "a terminal"),
    ],
)
async def test_what_cannot_be_used_is_refused_by_name(files, user, named):
    with pytest.raises(NoCredentials, match=named):
        await Credentials.load(files.kubeconfig(user), None)
