"""Picks one context out of kubeconfig files, by kubectl's rules where the client library's differ."""

import os
from dataclasses import dataclass
from ipaddress import ip_address, ip_network
from pathlib import Path
from urllib.parse import quote, urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import yaml

from tiergate.api.base import Json

_PATH_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_AUTH_PROVIDERS = ("oidc", "gcp")  # The library would skip any other, and go on as someone else.
_PROXY_SCHEMES = ("http", "https", "socks5")


class NoCredentials(Exception):
    """There is no way in to the cluster. The message names the cause, and quotes no secret."""


@dataclass(frozen=True)
class Context:
    """A context's cluster and user, as the file has them, with absolute paths."""

    name: str
    namespace: str
    cluster: Json
    user: Json

    @property
    def impersonation(self) -> list[tuple[str, str]]:
        """The headers for `as` and its companions."""
        user = self.user
        headers = [("Impersonate-Uid", user["as-uid"])] if "as-uid" in user else []
        headers += [("Impersonate-Group", group) for group in user.get("as-groups", ())]
        for key, values in user.get("as-user-extra", {}).items():
            headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
        if "as" in user:
            return [("Impersonate-User", user["as"]), *headers]
        if headers:
            raise NoCredentials("the kubeconfig's user has as-groups, as-uid or as-user-extra, but no `as`")
        return []

    @property
    def proxy(self) -> str | None:
        proxy: str | None = self.cluster.get("proxy-url") or _proxy_from_environment(self.cluster["server"])
        if proxy and urlsplit(proxy).scheme not in _PROXY_SCHEMES:
            raise NoCredentials(f"the proxy's URL must begin with one of: {', '.join(_PROXY_SCHEMES)}")
        return proxy


def read_context(kubeconfig: str, name: str | None) -> Context:
    """`kubeconfig` is a list of files, as in $KUBECONFIG. The first to define something wins."""
    paths = [Path(path).expanduser().absolute() for path in kubeconfig.split(os.pathsep) if path]
    files = {path: yaml.safe_load(path.read_bytes()) or {} for path in paths if path.exists()}
    if not files:
        raise NoCredentials(f"no cluster is configured: there is no kubeconfig {kubeconfig}")

    def find(kind: str, wanted: str | None) -> Json:
        for path, file in files.items():
            for entry in file.get(f"{kind}s") or ():
                if entry["name"] == wanted:
                    return _resolved(entry.get(kind) or {}, path.parent)
        missing = f"with the name {wanted}" if wanted else "selected"
        raise NoCredentials(f"{kubeconfig} has no {kind} {missing}")

    name = name or next(filter(None, (file.get("current-context") for file in files.values())), "")
    context = find("context", name)
    cluster = find("cluster", context.get("cluster"))
    user = find("user", context["user"]) if "user" in context else {}
    if not cluster["server"].startswith(("https://", "http://")):
        raise NoCredentials(f"the server of the context {name} must begin with https://")
    if "auth-provider" in user and (provider := user["auth-provider"]["name"]) not in _AUTH_PROVIDERS:
        raise NoCredentials(f"the auth-provider {provider} is not supported; use an exec credential plugin")
    if token_file := user.pop("tokenFile", None):
        user["token"] = Path(token_file).read_text().strip()
    return Context(name, context.get("namespace", "default"), cluster, user)


def _resolved(entry: Json, folder: Path) -> Json:
    """An empty field counts as absent, and a path is relative to the file that names it."""
    entry = {key: value for key, value in entry.items() if value}
    entry |= {key: str(folder / entry[key]) for key in _PATH_FIELDS if key in entry}
    if "exec" in entry and os.sep in entry["exec"]["command"]:
        entry["exec"] = entry["exec"] | {"command": str(folder / entry["exec"]["command"])}
    return entry


def _proxy_from_environment(server: str) -> str | None:
    url = urlsplit(server)
    proxy = _variable(f"{url.scheme}_proxy")
    exceptions = ["127.0.0.0/8", "::1", *(each.strip() for each in _variable("no_proxy").split(","))]
    if not proxy or url.netloc.partition(":")[0] == "localhost" or "*" in exceptions:
        return None
    if any(_contains(each, url.hostname or "") for each in exceptions):
        return None
    if proxy_bypass_environment(url.netloc, {"no": ",".join(each.lstrip("*") for each in exceptions)}):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _variable(name: str) -> str:
    return os.environ.get(name.upper()) or os.environ.get(name, "")


def _contains(network: str, host: str) -> bool:
    try:
        return ip_address(host) in ip_network(network, strict=False)
    except ValueError:
        return False
