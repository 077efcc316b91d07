"""Three real, small models, served on loopback by Ollama. Needs the `live` extra the first time."""

import shutil
import signal
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx

from dev.testbed.cluster import private_env
from dev.testbed.processes import Daemons, free_port, run
from dev.testbed.tools import cached, tool

LARGE = "smollm2-360m-f16"
QUANTISED = "smollm2-360m-q8"
SMALL = "smollm2-135m-q8"

# By source, each model's name and the options that make it.
_SOURCES = {
    "HuggingFaceTB/SmolLM2-360M-Instruct": {LARGE: (), QUANTISED: ("--quantize", "q8_0")},
    "HuggingFaceTB/SmolLM2-135M-Instruct": {SMALL: ("--quantize", "q8_0")},
}
# One thread each: more would spin against the control plane on a small machine.
_MODELFILE = '''FROM .
TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
PARAMETER num_thread 1
PARAMETER num_ctx 2048
'''


class Ollama:
    """Serves the models named LARGE, QUANTISED and SMALL at `.url`, an OpenAI-compatible base URL."""

    def __enter__(self):
        store = cached("models", (_SOURCES, _MODELFILE), _import_models)
        self._cleanup = ExitStack()
        env = self._cleanup.enter_context(_server(store))
        self.url = f"http://{env['OLLAMA_HOST']}/v1"
        return self

    def __exit__(self, *_):
        self._cleanup.close()


@contextmanager
def _server(store: Path):
    with tempfile.TemporaryDirectory(prefix="tiergate-ollama-") as home:
        env = {
            **private_env(Path(home)),
            "OLLAMA_HOST": f"127.0.0.1:{free_port()}",
            "OLLAMA_MODELS": str(store),
            "OLLAMA_NO_CLOUD": "1",
            "OLLAMA_NOPRUNE": "1",  # other servers may share the store
        }

        def answers():
            with suppress(httpx.TransportError):
                return httpx.get(f"http://{env['OLLAMA_HOST']}/api/version", trust_env=False).is_success

        daemons = Daemons(Path(home), env)
        try:
            # On SIGTERM it stops its model runners, which SIGKILL would orphan.
            daemons.start("ollama", [tool("ollama"), "serve"], death_signal=signal.SIGTERM)
            daemons.wait_for(answers, "Ollama to answer")
            yield env
        finally:
            daemons.stop_all()


def _import_models(store: Path):
    from huggingface_hub import snapshot_download

    download = store / "download"
    with _server(store) as env:
        for source, models in _SOURCES.items():
            print(f"Downloading {source} into {store}", file=sys.stderr)
            files = ["config.json", "model.safetensors", "special_tokens_map.json", "tokenizer*.json"]
            snapshot_download(source, local_dir=download, allow_patterns=files)
            (download / "Modelfile").write_text(_MODELFILE)
            for name, options in models.items():
                run([tool("ollama"), "create", name, *options], cwd=download, env=env)
            shutil.rmtree(download)
    _drop_unused_weights(store)


def _drop_unused_weights(store: Path):
    manifests = "".join(path.read_text() for path in (store / "manifests").rglob("latest"))
    for blob in (store / "blobs").iterdir():
        if blob.name.removeprefix("sha256-") not in manifests:
            blob.unlink()
