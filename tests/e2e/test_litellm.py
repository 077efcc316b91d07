"""A real LiteLLM proxy without the callback loads the list. It is a process, started anew for each roll."""

import json
import socket
from contextlib import contextmanager

import pytest

from dev.testbed.http_server import BackgroundServer, Handler
from dev.testbed.installation import installation
from dev.testbed.litellm_proxy import litellm_proxy
from dev.testbed.proxy_pods import example_proxy
from dev.testbed.team import condition
from dev.testbed.wait import wait_for
from dev.testbed.workloads import make_pods_ready, restarts

PROXY_NS = "default"
ENV = {"LITELLM_MASTER_KEY": "sk-of-the-proxy-in-this-test", "GATEWAY_KEY": "k-1", "OTHER_KEY": "k-2"}
PARAMETERS = {"reasoning_effort": "low", "top_p": 1e-05, "stop": ["a\n- b: *c", "\N{SNOWMAN}"]}
ODD_NAME = "os.environ/GATEWAY_KEY*"


class _Messages(Handler):
    """Anthropic's protocol."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.owner.append((self.path, self.headers["x-api-key"], body))
        reply = {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "content": [{"type": "text", "text": "hello"}],
            "stop_reason": "end_turn",
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }
        self.reply(200, json.dumps(reply).encode(), {"Content-Type": "application/json"})


@pytest.fixture
def anthropic():
    server = BackgroundServer(socket.create_server(("127.0.0.1", 0)), _Messages, [])
    yield server
    server.stop()


@pytest.fixture
def crew(tmp_path):
    with (
        installation(tmp_path / "cluster", {"litellm": {"namespace": PROXY_NS}}) as installed,
        installed.operator(f"--litellm-namespace={PROXY_NS}", "--litellm-batch=1s"),
    ):
        for obj in example_proxy(callback=False):
            obj["metadata"]["namespace"] = PROXY_NS
            installed.cluster.kube.apply(obj)
        yield installed.team()


def rolled_out(crew, saying):
    def shown():
        make_pods_ready(crew.kube, PROXY_NS)
        config_map = crew.kube.get("ConfigMap", "tiergate-models", PROXY_NS) or {}
        template = crew.kube.get("Deployment", "litellm", PROXY_NS)["spec"]["template"]
        revision = config_map["metadata"]["annotations"]["tiergate.dev/model-revision"]
        assert saying in config_map["data"]["models.yaml"]
        assert revision in template["metadata"]["annotations"].values()
        return condition(crew.kube.get("TierCatalog", crew.ns), "LiteLLM")["status"] == "True"

    wait_for(shown, "the proxy to be rolled", 120)


@contextmanager
def proxy(crew, directory):
    """Yields a function that asks an agent's alias. The files are those of the example's volume."""
    directory.mkdir()
    for name in ("litellm", "tiergate-models"):
        for key, text in crew.kube.get("ConfigMap", name, PROXY_NS)["data"].items():
            assert not [secret for secret in ENV.values() if f'"{secret}"' in text]
            (directory / key).write_text(text)
    with litellm_proxy(directory, ENV) as client:

        def ask(agent):
            body = {"model": f"{crew.ns}.{agent}", "messages": [{"role": "user", "content": "via the proxy"}]}
            headers = {"Authorization": f"Bearer {ENV['LITELLM_MASTER_KEY']}"}
            return client.post("/v1/chat/completions", json=body, headers=headers)

        yield ask


def test_an_alias_leads_to_the_old_model_while_held_and_to_the_new_one_after(crew, anthropic, tmp_path):
    def upstream(ask, agent):
        reply = ask(agent)
        assert reply.status_code == 200, reply.text
        call = crew.models.requests[-1]
        assert call.body["messages"][-1]["content"] == "via the proxy"
        return call

    remap = {"value": {"parameters": PARAMETERS}}
    catalog = crew.catalog(remap=remap, endpoint={"timeoutSeconds": 600})
    other = {"name": "other", "api": "Anthropic", "url": "http://{}:{}/v1".format(*anthropic.server_address)}
    tiers = [
        {"name": "odd", "endpoint": "gateway", "model": ODD_NAME},
        {"name": "top", "endpoint": "other", "model": "big-1"},
    ]
    keys = [{"endpoint": "gateway", "env": "GATEWAY_KEY"}, {"endpoint": "other", "env": "OTHER_KEY"}]
    spec = {
        "endpoints": [*catalog["spec"]["endpoints"], other],
        "tiers": tiers + catalog["spec"]["tiers"],
        "policy": {"safeTier": "premium"},
        "litellm": {"enabled": True, "apiKeys": keys},
    }
    crew.kube.patch("TierCatalog", crew.ns, None, {"spec": spec})
    crew.models.script(ODD_NAME, lambda _: "hello")
    crew.eval_set()
    for agent, tier in (("odd", "odd"), ("top", "top"), ("agent", "premium")):
        crew.want(tier, agent)
        crew.until("Ready", "True", name=agent)
        rolled_out(crew, f"{crew.ns}.{agent}")
    rolls = restarts(crew.kube, "litellm", PROXY_NS)

    with crew.paused("value"):
        crew.want("value")
        crew.asked("value", 2)
        crew.held("EvalRunning")
        with proxy(crew, tmp_path / "held") as ask:
            call = upstream(ask, "agent")
            assert (call.model, call.headers["Authorization"]) == (crew.model("premium"), "Bearer k-1")
            assert upstream(ask, "odd").model == ODD_NAME
            assert ask("unknown").status_code == 400
            assert ask("top").status_code == 200
            ((path, key, body),) = anthropic.owner
            assert (path, key, body["model"]) == ("/v1/messages", "k-2", "big-1")
        crew.held("EvalRunning")
        assert restarts(crew.kube, "litellm", PROXY_NS) == rolls

    crew.applied("value", timeout=240)
    rolled_out(crew, crew.model("value"))
    with proxy(crew, tmp_path / "applied") as ask:
        call = upstream(ask, "agent")
        assert call.model == crew.model("value")
        assert {name: call.body[name] for name in PARAMETERS} == PARAMETERS
    assert restarts(crew.kube, "litellm", PROXY_NS) == rolls + 1
