"""The README's way from a log to a verdict works in its order, in a folder that has only the log."""

import json
import os
import re
from pathlib import Path

from dev.testbed.plugin import with_plugin
from dev.testbed.processes import run
from dev.testbed.scripted_models import ScriptedModels
from dev.testbed.shop import Shop, ShopAgent

README = Path(__file__).parents[3] / "README.md"


def test_from_a_log_to_a_verdict(tmp_path):
    section = README.read_text().partition("\n## From a log to a verdict\n")[2].partition("\n## ")[0]
    install, *steps = re.findall(r"```sh\n(.*?)```", section, re.DOTALL)
    assert install == "pipx install .\n"
    shop = Shop([ShopAgent("router", calls=60)])
    log = "".join(json.dumps(record).replace("large-2", "gpt-4o") + "\n" for record in shop.records())
    (tmp_path / "litellm.jsonl").write_text(log)
    with ScriptedModels() as models:
        for model in ("gpt-4o", "gpt-4o-mini"):
            models.script(model, lambda body: shop.reply(body | {"model": "large-2"}))
        script = "".join(steps).replace("https://gateway.example/v1", models.url)
        env = with_plugin({"PATH": os.defpath, "HOME": str(tmp_path)})
        printed = run(["bash", "-ec", script], cwd=tmp_path, env=env, input="y\n").stdout
    assert re.search(r"router +gpt-4o .* USD +gpt-4o-mini ", printed)
    assert "Passed" in printed
    assert {file.name for file in (tmp_path / "agents").iterdir()} == {"catalog.yaml", "shop.router.yaml"}
    assert (tmp_path / "savings.html").exists()
