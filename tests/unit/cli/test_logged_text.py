"""Logged text stays out of Git, and the commands that need it still find it."""

import base64
import gzip
import json
import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from dev.testbed.plugin import BIN
from dev.testbed.processes import run
from dev.testbed.scripted_models import ScriptedModels
from tiergate.api.evalset import EvalSetSpec
from tiergate.api.problem import Problem
from tiergate.cli.main import main
from tiergate.cli.ui.git_ignore import keep_out_of_git
from tiergate.evals.evalset.resolve import resolve

NAME = "Margarethe Lindqvist"  # No pattern finds it.
README = Path(__file__).parents[3] / "README.md"
STORE = Path(".tiergate/cases")


def tiergate(words):
    return CliRunner().invoke(main, words.split(), catch_exceptions=False)


def shell(line):
    env = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"}
    return subprocess.run(["sh", "-c", line], env=env, capture_output=True, text=True)


def staged():
    run(["git", "add", "-A"])
    return set(run(["git", "ls-files", "-z"]).stdout.split("\0")) - {""}


def write_log(count=60, padding=0):
    def call(number):
        filler = random.Random(number).randbytes(padding).hex()
        answer = {"role": "assistant", "content": f"Dear {NAME}"}
        return {
            "id": f"call-{number}",
            "call_type": "acompletion",
            "model": "large-2",
            "model_group": "router",
            "messages": [{"role": "user", "content": f"I am {NAME}, number {number}. x{filler}"}],
            "response": {"choices": [{"finish_reason": "stop", "message": answer}]},
        }

    Path("litellm.jsonl").write_text("".join(json.dumps(call(number)) + "\n" for number in range(count)))


def write_catalog(url="https://llm.example.com/v1", **policy):
    tiers = [
        {"name": t, "endpoint": "e", "model": m} for t, m in (("premium", "large-2"), ("value", "small-2"))
    ]
    spec = {"endpoints": [{"name": "e", "url": url}], "tiers": tiers, "policy": policy}
    head = {"apiVersion": "tiergate.dev/v1alpha1", "kind": "TierCatalog", "metadata": {"name": "default"}}
    Path("catalog.yaml").write_text(yaml.safe_dump(head | {"spec": spec}))


def initialised(options="", **log):
    write_log(**log)
    Path("cases.jsonl").write_text(tiergate("cases import litellm.jsonl --format litellm").stdout)
    Path("router.yaml").write_text(tiergate(f"init router --cases cases.jsonl {options}").stdout)
    write_catalog()
    return list(yaml.safe_load_all(Path("router.yaml").read_text()))


@pytest.fixture(autouse=True)
def checkout(tmp_path, monkeypatch):
    (folder := tmp_path / "checkout").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    run(["git", "init"])
    return folder


def test_git_stages_no_logged_text_after_the_readmes_commands():
    commands = re.search(r"^tiergate cases import .*\n.*\n.*", README.read_text(), re.MULTILINE)[0].split(
        "\n"
    )
    write_log()
    with ScriptedModels() as models:
        for model in ("large-2", "small-2"):
            models.script(model, lambda _: f"Dear {NAME}")
        write_catalog(models.url)
        for command in commands:
            done = shell(command)
            assert done.returncode == 0, done.stderr
            assert staged() <= {".gitignore", "catalog.yaml", "router.yaml"}
        files = "--replies replies.jsonl --save-report report.json --html report.html --junit junit.xml"
        assert shell(f"{commands[2].partition('#')[0]} {files} -o json > result.json").returncode == 0
    assert shell("tiergate cases pack cases.jsonl > packed.yaml").returncode == 0
    assert tiergate("report --file report.json --html again.html").exit_code == 0

    for name in ("cases.jsonl", "replies.jsonl", "packed.yaml"):
        assert NAME in Path(name).read_text()
    assert staged() == {".gitignore", "catalog.yaml", "router.yaml"}
    assert NAME not in run(["git", "diff", "--cached"]).stdout
    eval_set, agent = yaml.safe_load_all(Path("router.yaml").read_text())
    assert (eval_set["kind"], agent["kind"]) == ("EvalSet", "AgentTier") and "cases" not in eval_set["spec"]
    done = tiergate("report --file report.json --html router.yaml")
    assert done.exit_code == 2 and "git rm --cached" in done.stderr


def test_packed_cases_are_stored_for_their_owner_alone_under_their_hash():
    eval_set, _ = initialised(padding=6000)
    files = sorted(STORE.glob("*.yaml"))
    stored = [yaml.safe_load(file.read_text()) for file in files]
    names = {source["configMapKeyRef"]["name"] for source in eval_set["spec"]["casesFrom"]}
    assert len(names) > 1 and names == {each["metadata"]["name"] for each in stored}
    for each in stored:
        assert each["immutable"]
        assert NAME.encode() in gzip.decompress(base64.b64decode(each["binaryData"]["cases.jsonl.gz"]))
    assert {path.stat().st_mode & 0o777 for path in (STORE, *files)} == {0o700, 0o600}
    assert staged() == {".gitignore", "catalog.yaml", "router.yaml"}
    assert initialised(padding=6000)[0] == eval_set
    assert initialised(padding=6000, count=61)[0] != eval_set


def test_embed_prints_the_cases_and_so_does_a_file_that_is_no_log():
    assert NAME in initialised("--embed")[2]["data"]["cases.jsonl"]
    Path("own.csv").write_text("input,expected\nWhere is it?,delivery\n")
    assert "Where is it?" in tiergate("init own --cases own.csv").stdout
    assert not STORE.exists() and "own.csv" in staged()


def test_the_cases_are_found_from_other_folders_and_namespaces(checkout, monkeypatch):
    initialised()
    Path("agents").mkdir()
    Path("router.yaml").rename("agents/router.yaml")
    monkeypatch.chdir(checkout.parent)
    assert "60 cases: 0 errors" in tiergate("validate -R -f checkout -n shop").stdout


def test_validate_checks_the_rest_in_a_checkout_that_lacks_the_cases():
    initialised()
    shutil.rmtree(STORE)
    done = tiergate("validate --strict -f router.yaml -f catalog.yaml")
    assert done.exit_code == 0 and "The logged cases of 1 EvalSet were not checked" in done.stdout
    assert re.search(r"note: .* lacks its logged cases \(router-cases-logged-", done.stdout)
    write_catalog(maxMargin=0.05)
    done = tiergate("validate -f router.yaml -f catalog.yaml")
    assert done.exit_code == 1 and "has a margin of 0.1" in done.stdout
    done = tiergate("eval router -f router.yaml -f catalog.yaml --from premium --to value")
    assert done.exit_code == 2 and ".tiergate/cases/ lacks them" in done.stderr


def test_cases_that_are_not_those_of_the_hash_are_refused():
    spec = EvalSetSpec.model_validate(initialised()[0]["spec"])
    (file,) = STORE.glob("*.yaml")
    file.write_text(file.read_text().replace("number 7.", "number 70."))
    assert "does not hold what the hash" in tiergate("validate -f router.yaml").stdout
    with pytest.raises(Problem, match="does not hold what the hash"):
        resolve(spec, lambda _: yaml.safe_load(file.read_text()))


def test_nothing_is_imported_into_a_file_that_git_tracks():
    Path("cases.jsonl").touch()
    assert staged() == {"cases.jsonl"}
    write_log()
    command = "tiergate cases import litellm.jsonl --format litellm > cases.jsonl"
    done = shell(command)
    assert done.returncode == 2 and "git rm --cached" in done.stderr and not Path("cases.jsonl").read_text()
    assert shell(f"{command} --embed").returncode == 0 and NAME in Path("cases.jsonl").read_text()


@pytest.mark.parametrize("name", ["#a [1]*.jsonl ", "!b\\c", "-d\ne", ":(top)é"])
def test_a_rule_hides_its_file_and_no_other(name):
    Path(".gitignore").write_text("old")
    for each in (name, "old", "#a 1x.jsonl"):
        Path(each).touch()
    for _ in range(2):
        keep_out_of_git(read=(Path(name),))
    assert staged() == {".gitignore", "#a 1x.jsonl"}
    assert len(Path(".gitignore").read_bytes().splitlines()) == 2


def test_a_repository_that_is_made_later_ignores_them_too(checkout):
    shutil.rmtree(".git")
    initialised()
    (elsewhere := checkout.parent / "other.jsonl").touch()
    keep_out_of_git(read=(elsewhere,))
    run(["git", "init"])
    assert staged() == {".gitignore", "catalog.yaml", "router.yaml"}
    assert not elsewhere.with_name(".gitignore").exists()


def test_init_shows_the_label_that_gets_a_workload_rolled():
    assert '#       tiergate.dev/agent: "007"\n' in tiergate("init 007").stdout
