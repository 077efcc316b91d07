"""Stands in for the proxy and for Prometheus, so that canaries run on a control plane with no kubelet."""

import json
import socket
from urllib.parse import parse_qsl

import yaml

from dev.testbed.http_server import BackgroundServer, Handler
from dev.testbed.serving import LIST, PROXY_NS
from dev.testbed.stand_in_proxy import StandInProxy

CHART_VALUES = {"litellm": {"namespace": PROXY_NS}}
_CHECK = {"name": "errors", "query": "$agent $model", "requests": "requests", "minRequests": 10}


def canary_policy(*steps):
    """Each step is a weight and its seconds."""
    return {
        "canary": {"steps": [{"weight": weight, "for": f"{seconds}s"} for weight, seconds in steps]},
        "watch": {"checks": [_CHECK | {"maxIncrease": 0.02, "for": "1s"}]},
    }


def canaries_in(config_map):
    """By alias: the model and its weight."""
    listed = yaml.safe_load(config_map["data"]["models.yaml"]).get("tiergate_canaries", ())
    return {
        each["model_name"]: (each["litellm_params"]["model"].removeprefix("openai/"), each["weight"])
        for each in listed
    }


class LiveTraffic:
    """`errors(agent, model)` gives the share of the model's calls that fail, or None if it has had none."""

    def __init__(self, kube, errors):
        self.kube, self.errors, self._proxy = kube, errors, StandInProxy(kube)

    def __enter__(self):
        self._proxy.__enter__()
        self._server = BackgroundServer(socket.create_server(("127.0.0.1", 0)), _Queries, self)
        url = f"http://127.0.0.1:{self._server.server_address[1]}"
        self.flags = (f"--litellm-namespace={PROXY_NS}", "--litellm-batch=1s", f"--prometheus-url={url}")
        return self

    def __exit__(self, *_):
        self._server.stop()
        self._proxy.__exit__()

    def canaries(self):
        return canaries_in(self.kube.get("ConfigMap", LIST, PROXY_NS))


class _Queries(Handler):
    def do_POST(self):
        length = int(self.headers["Content-Length"])
        if len(body := self.rfile.read(length)) < length:  # The operator was killed, or looks no more.
            return
        form = dict(parse_qsl(body.decode()))
        value = (
            1000 if form["query"] == "requests" else self.server.owner.errors(*form["query"].split('"')[1::2])
        )
        times = range(int(form["start"]), int(form["end"]) + 1, int(form["step"]))
        result = [] if value is None else [{"values": [[at, str(value)] for at in times]}]
        self.reply(200, json.dumps({"data": {"result": result}}).encode(), {})
