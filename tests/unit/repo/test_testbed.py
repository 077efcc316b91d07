import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from dev.testbed.processes import kill, spawn
from dev.testbed.scripted_models import Response, ScriptedModels
from dev.testbed.tools import cached
from dev.testbed.wait import wait_for


def ask(models, model, text="hello there"):
    body = {"model": model, "messages": [{"role": "user", "content": text}]}
    return httpx.post(f"{models.url}/chat/completions", json=body, headers={"X-Key": "k"}, trust_env=False)


def test_a_wait_that_fails_says_what_it_wanted_and_last_saw():
    with pytest.raises(TimeoutError, match=r"for a status\. The last try raised KeyError\('status'\)"):
        wait_for(lambda: {}["status"], "a status", timeout=0)


def test_scripted_models_answer_by_script():
    with ScriptedModels() as models:
        models.script("echo", lambda body: body["messages"][-1]["content"].upper())
        models.script("busy", lambda body: Response(429, {"error": "later"}, {"Retry-After": "2"}))
        echo, busy, unknown = (ask(models, model) for model in ("echo", "busy", "other"))
    assert echo.json()["choices"][0]["message"]["content"] == "HELLO THERE"
    assert (echo.json()["model"], echo.json()["usage"]["total_tokens"]) == ("echo", 4)
    assert (busy.status_code, busy.headers["Retry-After"], unknown.status_code) == (429, "2", 404)
    assert [(r.model, r.headers["x-key"]) for r in models.requests][-1] == ("other", "k")


def test_a_paused_model_holds_only_its_own_replies():
    with ScriptedModels() as models, ThreadPoolExecutor() as pool:
        models.script("slow", lambda body: "late")
        models.script("fast", lambda body: "early")
        with models.paused("slow"):
            held = pool.submit(ask, models, "slow")
            wait_for(lambda: models.requests, "the request to arrive")
            assert ask(models, "fast").is_success
            assert not held.done()
        assert held.result().is_success


def test_a_cached_folder_is_built_once_and_a_broken_build_is_not_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("TIERGATE_CACHE", str(tmp_path))
    with pytest.raises(ZeroDivisionError):
        cached("thing", 1, lambda folder: 1 / 0)
    builds = []
    with ThreadPoolExecutor() as pool:
        folders = set(pool.map(lambda _: cached("thing", 1, builds.append), range(8)))
    assert builds == list(folders)


def test_a_child_dies_with_a_killed_parent():
    script = "from dev.testbed.processes import spawn; print(spawn(['sleep', 600]).pid, flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with spawn([sys.executable, "-c", script], cwd=Path(__file__).parents[3], **pipes) as parent:
        assert int(parent.stdout.readline())
        kill(parent)
        # The child inherited the pipe, so it ends only when the child has died too.
        assert parent.communicate(timeout=60)[0] == b""
