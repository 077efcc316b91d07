"""A pod's first container as a local command: its volumes become folders, and its paths point there."""

import base64
import re
from pathlib import Path


class NotStartable(Exception):
    """The container must wait, with the reason that a kubelet would give."""

    def __init__(self, reason: str, message: str):
        super().__init__(message)
        self.reason = reason


class PodSandbox:
    def __init__(self, kube, pod: dict, directory: Path):
        self.container = pod["spec"]["containers"][0]
        self.directory = directory
        self.log = directory / "container.log"
        self._kube = kube
        self._pod = pod
        self._termination_log = directory / "termination-log"
        self._paths = {self.container["terminationMessagePath"]: self._termination_log}
        for mount in self.container.get("volumeMounts", []):
            volume = directory / "volumes" / mount["name"]
            self._paths[mount["mountPath"].rstrip("/")] = volume / mount.get("subPath", "")

    def prepare(self) -> tuple[list[str], dict[str, str]]:
        """Write the volumes, and return the command and its environment."""
        self.directory.mkdir(parents=True, exist_ok=True)
        self._termination_log.touch()
        for volume in self._pod["spec"].get("volumes", []):
            self._write_volume(volume)
        if "command" not in self.container:
            raise NotStartable("CreateContainerError", "no command specified, and this node has no images")
        argv = [self._localise(word) for word in self.container["command"] + self.container.get("args", [])]
        env = {variable["name"]: self._value(variable) for variable in self.container.get("env", [])}
        return argv, {name: value for name, value in env.items() if value is not None}

    def termination_message(self, exit_code: int) -> str:
        message = self._termination_log.read_bytes()[-4096:]
        if (
            not message
            and exit_code
            and self.container["terminationMessagePolicy"] == "FallbackToLogsOnError"
        ):
            message = b"".join(self.log.read_bytes().splitlines(keepends=True)[-80:])[-2048:]
        return message.decode(errors="replace")

    def _localise(self, text):
        paths = "|".join(map(re.escape, sorted(self._paths, key=len, reverse=True)))
        return re.sub(rf"(?<![\w/.-])({paths})(?![\w.-])", lambda found: str(self._paths[found[1]]), text)

    def _write_volume(self, volume):
        folder = self.directory / "volumes" / volume["name"]
        folder.mkdir(parents=True, exist_ok=True)
        for source in volume.get("projected", {}).get("sources", [volume]):
            for key, kind in (("configMap", "ConfigMap"), ("secret", "Secret")):
                if key in source:
                    for path, content in self._files(kind, source[key]).items():
                        (folder / path).parent.mkdir(parents=True, exist_ok=True)
                        (folder / path).write_bytes(content)

    def _files(self, kind, reference):
        items = reference.get("items", [])
        data = self._data(kind, reference, [item["key"] for item in items], "ContainerCreating")
        return {item["path"]: data[item["key"]] for item in items if item["key"] in data} if items else data

    def _value(self, variable):
        source = variable.get("valueFrom")
        if source is None:
            return self._localise(variable.get("value", ""))
        for key, kind in (("secretKeyRef", "Secret"), ("configMapKeyRef", "ConfigMap")):
            if reference := source.get(key):
                data = self._data(kind, reference, [reference["key"]], "CreateContainerConfigError")
                return data[reference["key"]].decode() if reference["key"] in data else None
        raise NotStartable("CreateContainerConfigError", f"the process node cannot resolve {source}")

    def _data(self, kind, reference, needed_keys, reason) -> dict[str, bytes]:
        name, ns = reference.get("name") or reference["secretName"], self._pod["metadata"]["namespace"]
        obj = self._kube.get(kind, name, ns) or {}
        decode = base64.b64decode if kind == "Secret" else str.encode
        data = {key: decode(value) for key, value in obj.get("data", {}).items()}
        data |= {key: base64.b64decode(value) for key, value in obj.get("binaryData", {}).items()}
        if not reference.get("optional"):
            if not obj:
                raise NotStartable(reason, f'{kind.lower()} "{name}" not found')
            for key in needed_keys:
                if key not in data:
                    raise NotStartable(reason, f"couldn't find key {key} in {kind} {ns}/{name}")
        return data
