"""A real LiteLLM proxy on loopback, from a venv of its own. It is no dependency of the project."""

import sys
from contextlib import contextmanager
from pathlib import Path

import httpx

from dev.testbed.cluster import private_env
from dev.testbed.processes import Daemons, free_port, run
from dev.testbed.tools import cached

REQUIREMENTS = ("litellm[proxy]==1.108.22", "prometheus-client")
OFFLINE = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_TELEMETRY": "False",
    "LITELLM_MODE": "PRODUCTION",
}


def program() -> Path:
    def install(folder):
        uv = Path(sys.executable).with_name("uv")
        run([uv, "venv", "--python", sys.executable, folder / "venv"])
        run([uv, "pip", "install", "--python", folder / "venv/bin/python", *REQUIREMENTS], timeout=1200)

    return cached("litellm", (REQUIREMENTS, sys.version), install) / "venv/bin/litellm"


@contextmanager
def litellm_proxy(directory: Path, env: dict[str, str], workers: int = 1):
    """Yields a client of a proxy that has loaded the config.yaml in `directory`."""
    port = free_port()
    daemons = Daemons(directory, private_env(directory) | OFFLINE | env)
    options = ["--config=config.yaml", "--host=127.0.0.1", f"--port={port}", "--telemetry=False"]
    options += [f"--num_workers={workers}", "--timeout_worker_healthcheck=300"]  # A start is slow.
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as client:

        def is_up():
            try:
                return client.get("/health/liveliness").is_success
            except httpx.TransportError:
                return False

        try:
            daemons.start("litellm", [program(), *options])
            daemons.wait_for(is_up, "LiteLLM to start", 400)
            yield client
        finally:
            daemons.stop_all()
