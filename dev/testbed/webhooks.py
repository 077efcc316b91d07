"""A mutating admission webhook on loopback, in place of a policy engine such as Kyverno."""

import base64
import json
import socket
import ssl
from contextlib import contextmanager

from dev.testbed.http_server import BackgroundServer, Handler
from dev.testbed.wait import wait_for


class _Reviewer(Handler):
    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        response = {"uid": review["request"]["uid"], "allowed": True}
        if patch := self.server.owner(review["request"]):
            response |= {
                "patchType": "JSONPatch",
                "patch": base64.b64encode(json.dumps(patch).encode()).decode(),
            }
        answer = {"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response}
        self.reply(200, json.dumps(answer).encode(), {"Content-Type": "application/json"})


@contextmanager
def mutating_webhook(cluster, namespace, rule, mutate):
    """`mutate(request)` returns a JSON patch or None, for what `rule` matches in that namespace."""
    probed = []

    def review(request):
        return probed.append(True) if request["dryRun"] else mutate(request)

    def is_called():
        path = f"/api/v1/namespaces/{namespace}/configmaps?dryRun=All"
        cluster.kube.request("POST", path, json={"metadata": {"name": "probe"}})
        return probed

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(cluster.serving_certificate)
    listener = tls.wrap_socket(socket.create_server(("127.0.0.1", 0)), server_side=True)
    probe_rule = {"apiGroups": [""], "resources": ["configmaps"], "operations": ["CREATE"]}
    webhook = {
        "name": "mutate.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "failurePolicy": "Ignore",
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "rules": [{"apiVersions": ["*"], **each} for each in (rule, probe_rule)],
        "matchConditions": [
            {"name": "probes", "expression": 'request.resource.resource != "configmaps" || request.dryRun'}
        ],
        "clientConfig": {
            "url": f"https://127.0.0.1:{listener.getsockname()[1]}/",
            "caBundle": base64.b64encode((cluster.directory / "ca.pem").read_bytes()).decode(),
        },
    }
    kind, server = "MutatingWebhookConfiguration", BackgroundServer(listener, _Reviewer, review)
    try:
        configuration = {"kind": kind, "metadata": {"name": namespace}, "webhooks": [webhook]}
        cluster.kube.apply({"apiVersion": "admissionregistration.k8s.io/v1", **configuration})
        wait_for(is_called, "the webhook to be called")
        yield
    finally:
        cluster.kube.delete(kind, namespace)
        server.stop()
