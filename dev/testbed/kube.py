"""A small synchronous Kubernetes client on plain dicts."""

import base64
import copy
import json
import ssl
import tempfile
import threading
from pathlib import Path

import httpx
import yaml

from dev.testbed.wait import wait_for

_DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
_WRITE = {"fieldManager": "tests", "fieldValidation": "Strict"}


class ApiError(Exception):
    def __init__(self, status: int, message: str):
        super().__init__(f"{status}: {message}")
        self.status = status
        self.message = message


class Kube:
    """`ns=None` means every namespace for `list` and `watch`, and `default` elsewhere.

    `labels` is a dict or a selector string. Writes refuse unknown fields, as kubectl does.
    """

    def __init__(self, kubeconfig):
        config = yaml.safe_load(Path(kubeconfig).read_text())
        cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
        self._headers = [("Authorization", f"Bearer {user['token']}")] if "token" in user else []
        self._kinds = {}
        self._http = httpx.Client(
            base_url=cluster["server"],
            verify=_tls(cluster, user),
            timeout=60,
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=20),
            trust_env=False,
        )

    def close(self):
        self._http.close()

    def as_user(self, name, groups=()):
        other = copy.copy(self)
        own = [header for header in self._headers if not header[0].startswith("Impersonate-")]
        other._headers = [*own, ("Impersonate-User", name), *(("Impersonate-Group", g) for g in groups)]
        return other

    def get(self, kind, name, ns=None):
        return self._unless_missing("GET", self._path(kind, ns or "default", name))

    def list(self, kind, ns=None, labels=None):
        return self._list(kind, ns, labels)["items"]

    def create(self, obj):
        path = self._path(obj["kind"], obj["metadata"].get("namespace", "default"))
        return self.request("POST", path, json=obj, params=_WRITE).json()

    def apply(self, obj):
        return self.request(
            "PATCH",
            self._path_of(obj),
            json=obj,
            params={**_WRITE, "force": "true"},
            headers={"Content-Type": "application/apply-patch+yaml"},
        ).json()

    def replace(self, obj, subresource=None):
        return self.request("PUT", self._path_of(obj, subresource), json=obj, params=_WRITE).json()

    def patch(self, kind, name, ns, body, subresource=None):
        path = self._path(kind, ns or "default", name, subresource)
        headers = {"Content-Type": "application/merge-patch+json"}
        return self.request("PATCH", path, json=body, params=_WRITE, headers=headers).json()

    def delete(self, kind, name, ns=None, **options):
        """Delete with dependents, as kubectl does; None if it was not there. Takes DeleteOptions fields."""
        body = {"propagationPolicy": "Background", **options}
        return self._unless_missing("DELETE", self._path(kind, ns or "default", name), json=body)

    def logs(self, pod, ns, **params):
        return self.request("GET", self._path("Pod", ns, pod, "log"), params=params).text

    def watch(self, kind, ns=None, labels=None, stop=None):
        """Yield (type, object), starting with ADDED for what exists, until the Event `stop` is set.

        It resumes after an API server restart. Where the server has dropped the history, it lists
        again and yields the difference, deletions included.
        """
        stop = stop or threading.Event()
        known, version = {}, None
        while not stop.is_set():
            try:
                if version is None:
                    listing = self._list(kind, ns, labels)
                    current = {obj["metadata"]["uid"]: obj for obj in listing["items"]}
                    yield from _difference(known, current)
                    known, version = current, listing["metadata"]["resourceVersion"]
                for change, obj in self._events(kind, ns, labels, version):
                    version = obj["metadata"]["resourceVersion"]
                    if change == "DELETED":
                        known.pop(obj["metadata"]["uid"], None)
                    elif change == "BOOKMARK":
                        continue
                    else:
                        known[obj["metadata"]["uid"]] = obj
                    yield change, obj
            except httpx.TransportError:
                stop.wait(0.2)
            except ApiError as error:
                if error.status == 410:
                    version = None
                # A server that is starting answers 404 until it has loaded its CRDs.
                elif error.status not in (404, 429) and error.status < 500:
                    raise
                stop.wait(0.2)

    def request(self, method, path, headers=None, **options):
        response = self._http.request(
            method, path, headers=[*self._headers, *(headers or {}).items()], **options
        )
        _raise_for_status(response)
        return response

    def _unless_missing(self, method, path, **options):
        try:
            return self.request(method, path, **options).json()
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def _list(self, kind, ns, labels):
        listing = self.request("GET", self._path(kind, ns), params=_selector(labels)).json()
        for item in listing["items"]:
            item.update(kind=kind, apiVersion=listing["apiVersion"])
        return listing

    def _events(self, kind, ns, labels, version):
        # The short time-out lets an idle watch notice `stop`.
        params = {"watch": 1, "resourceVersion": version, "allowWatchBookmarks": 1, "timeoutSeconds": 5}
        with self._http.stream(
            "GET", self._path(kind, ns), params=params | _selector(labels), headers=self._headers
        ) as response:
            _raise_for_status(response)
            pending = b""
            for chunk in response.iter_bytes():  # iter_lines also splits at U+0085 inside a string
                *lines, pending = (pending + chunk).split(b"\n")
                for event in map(json.loads, lines):
                    if event["type"] == "ERROR":
                        raise ApiError(event["object"]["code"], event["object"]["message"])
                    yield event["type"], event["object"]

    def _path_of(self, obj, subresource=None):
        metadata = obj["metadata"]
        return self._path(obj["kind"], metadata.get("namespace", "default"), metadata["name"], subresource)

    def _path(self, kind, ns, name=None, subresource=None):
        if kind not in self._kinds:
            wait_for(lambda: kind in self._discover(), f"the API server to serve {kind}", timeout=10)
        root, plural, namespaced = self._kinds[kind]
        scope = f"namespaces/{ns}" if namespaced and ns else None
        return "/".join(filter(None, [root, scope, plural, name, subresource]))

    def _discover(self):
        for root in ("/api", "/apis"):  # core first, so that Event means the core kind
            for group in self.request("GET", root, headers={"Accept": _DISCOVERY}).json()["items"]:
                for version in group["versions"]:
                    path = "/".join(filter(None, [root, group["metadata"].get("name"), version["version"]]))
                    for resource in version.get("resources", []):
                        entry = (path, resource["resource"], resource["scope"] == "Namespaced")
                        self._kinds.setdefault(resource["responseKind"]["kind"], entry)
        return self._kinds


def _tls(cluster, user):
    context = ssl.create_default_context(
        cadata=base64.b64decode(cluster["certificate-authority-data"]).decode()
    )
    if "client-certificate-data" in user:
        with tempfile.NamedTemporaryFile(buffering=0) as pem:
            for key in ("client-certificate-data", "client-key-data"):
                pem.write(base64.b64decode(user[key]))
            context.load_cert_chain(pem.name)
    return context


def _selector(labels):
    if isinstance(labels, dict):
        labels = ",".join(f"{key}={value}" for key, value in labels.items())
    return {"labelSelector": labels} if labels else {}


def _difference(old, new):
    for uid in old.keys() - new.keys():
        yield "DELETED", old[uid]
    for uid, obj in new.items():
        if uid not in old:
            yield "ADDED", obj
        elif obj["metadata"]["resourceVersion"] != old[uid]["metadata"]["resourceVersion"]:
            yield "MODIFIED", obj


def _raise_for_status(response):
    if response.is_error:
        response.read()
        is_json = response.headers.get("Content-Type") == "application/json"
        raise ApiError(response.status_code, response.json()["message"] if is_json else response.text)
