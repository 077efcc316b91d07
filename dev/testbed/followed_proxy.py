"""A real LiteLLM proxy with the chart's callback, and a list that changes as a mounted ConfigMap does."""

import itertools
import json
import shutil
from contextlib import contextmanager
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from dev.testbed.chart import CHART
from dev.testbed.litellm_proxy import litellm_proxy
from tiergate.api.catalog import TierCatalog
from tiergate.api.published import arm_id
from tiergate.serving.litellm.routes import route
from tiergate.serving.litellm.text import Arm, followed_text, plain_text

CALLBACK = CHART / "files" / "tiergate_callback.py"
KEY = "sk-of-the-proxy-in-this-test"


def arm(alias, url, model, api="OpenAI", parameters=None, variable=None):
    """As the operator writes it for a tier."""
    spec = {
        "endpoints": [{"name": "e", "url": url, "api": api}],
        "tiers": [{"name": "t", "endpoint": "e", "model": model, "parameters": parameters or {}}],
        "litellm": {"enabled": True, "apiKeys": [{"endpoint": "e", "env": variable}] if variable else []},
    }
    catalog = TierCatalog.model_validate({"metadata": {"name": "c"}, "spec": spec})
    placement = catalog.placement("t")
    return Arm(arm_id(alias, placement), route(placement, catalog))


class MountedList:
    """The kubelet writes a new folder, and then swaps the link `..data`."""

    def __init__(self, directory: Path, entries):
        self._directory, self._numbers = directory, itertools.count()
        self.entries = {}
        self.update(entries)
        (directory / "models.yaml").symlink_to("..data/models.yaml")

    def update(self, entries):
        """None removes an alias."""
        self.entries = {alias: entry for alias, entry in (self.entries | entries).items() if entry}
        self.revision = f"r{next(self._numbers)}"
        self.text = followed_text(self.entries, self.revision)
        self.write(self.text.encode())

    def write(self, content: bytes | None):
        folder = self._directory / f"..{next(self._numbers)}"
        folder.mkdir()
        if content is not None:
            (folder / "models.yaml").write_bytes(content)
        (self._directory / "..next").symlink_to(folder.name)
        (self._directory / "..next").replace(self._directory / "..data")


def configure(directory: Path, callback=True, own_models=(), **settings):
    shutil.copy(CALLBACK, directory)
    callbacks = ["prometheus", "tiergate_callback.follower"] if callback else ["prometheus"]
    config = {
        "include": ["models.yaml"],
        "model_list": list(own_models),
        "litellm_settings": {"callbacks": callbacks, **settings},
        "general_settings": {"master_key": KEY},
    }
    (directory / "config.yaml").write_text(json.dumps(config))


@contextmanager
def followed_proxy(directory: Path, entries, env=None, workers=1, callback=True, plain=False, **settings):
    """Yields a client that has the master key, and the list. It starts in its `plain` form if asked."""
    mounted = MountedList(directory, entries)
    if plain:
        mounted.write(plain_text(entries).encode())
    configure(directory, callback, **settings)
    with litellm_proxy(directory, env or {}, workers) as client:
        client.headers["Authorization"] = f"Bearer {KEY}"
        yield client, mounted


def arm_counts(client, arm):
    """The callback's counters for one arm, by the middle of their names."""
    samples = [
        sample
        for family in text_string_to_metric_families(client.get("/metrics/").text)
        for sample in family.samples
        if sample.name.startswith("tiergate_arm_") and sample.labels["model_id"] == arm.id
    ]
    return {
        sample.name.removeprefix("tiergate_arm_").rpartition("_")[0]: sample.value
        for sample in samples
        if sample.name.endswith(("_total", "_count"))
    }
