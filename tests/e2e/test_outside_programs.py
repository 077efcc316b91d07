"""Harnesses and generated code, in containers beside the runner."""

import base64
import json
import textwrap

import pytest

from dev.testbed.example_answers import EXAMPLES
from dev.testbed.images import build_image
from dev.testbed.operator_process import RUNS_NAMESPACE
from dev.testbed.program_examples import answering, bad_router, example, good_coder, good_router
from dev.testbed.wait import wait_for
from tiergate.evals.exchange.report_codec import unpack_report

KEY = "sk-provider-0123456789abcdef"
WITH_KEY = {"apiKeySecretRef": {"name": "provider", "key": "apiKey"}}
PATIENCE = 420

# Fails if the program can reach anything of the runner's. It is given the key reversed, to look for it.
LOOKS_AROUND = f"""
import glob, os
key = {KEY[::-1]!r}[::-1].encode()
for path in glob.glob("/proc/[0-9]*/environ") + glob.glob("/proc/[0-9]*/cmdline"):
    try:
        text = open(path, "rb").read()
    except OSError:
        continue
    assert key not in text and b"tiergate-" + b"runner" not in text, path
for path in ("/input", "/boxes", "/var/run/secrets/kubernetes.io"):
    assert not os.path.exists(path), path
assert os.getuid() not in (0, 65532) and not os.access("/tiergate/in", os.W_OK)
"""


@pytest.fixture(scope="module")
def inspect_image(cluster):
    image = build_image(EXAMPLES / "inspect-suite/image")
    cluster.load_image(image)
    return image


@pytest.fixture(autouse=True)
def provider_key(kube, release):
    metadata = {"name": "provider", "namespace": RUNS_NAMESPACE}
    kube.apply({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"apiKey": KEY}})


def start(team, spec, files=None, **policy):
    team.catalog(endpoint=WITH_KEY, **policy)
    for key, text in (files or {}).items():
        [source] = team.case_file(text, name=key.replace(".", "-"), key=key)
        spec["harness"].setdefault("files", []).append(source)
    team.kube.apply(team.manifest("EvalSet", "agent", spec=spec))
    team.want("value")


def start_inspect(team, image, edit=lambda task: task):
    objects = example("inspect-suite")
    [harness] = objects["TierCatalog"]["spec"]["policy"]["harnesses"]
    suite = objects["ConfigMap"]
    suite["metadata"]["namespace"] = team.ns
    suite["data"]["task.py"] = edit(suite["data"]["task.py"])
    team.kube.apply(suite)
    start(team, objects["EvalSet"]["spec"], harnesses=[harness | {"image": str(image)}])


def last_report(team):
    def ended():
        statuses = [run["status"] for run in team.runs()]
        return statuses and "verdict" in statuses[-1] and statuses[-1]

    status = wait_for(ended, "the run to end", PATIENCE)
    assert "report" in status, status
    stored = team.kube.get("ConfigMap", status["report"], team.ns)
    return unpack_report(base64.b64decode(stored["binaryData"]["report.json.gz"]))


def test_inspect_holds_a_bad_model_and_lets_a_good_one_through(team, inspect_image):
    team.answer("value", bad_router)
    start_inspect(team, inspect_image)
    report = last_report(team)
    assert report.stopped is None, report.output
    team.held("EvalFailed", saying="1 of 3 cases failed (routing/stolen-account: match")

    team.answer("value", good_router)
    team.rerun("1")
    team.applied("value", timeout=PATIENCE)
    assert [call.headers["Authorization"] for call in team.calls("value")] == [f"Bearer {KEY}"] * 6
    assert team.runs()[-1]["spec"]["evalSet"]["minSamples"] == 1
    assert last_report(team).candidate.usage.calls == 3


def test_a_harness_that_asks_for_a_better_model_is_refused(team, inspect_image):
    for tier in ("premium", "value"):
        team.answer(tier, good_router)
    better = f"model='openai-api/tiergate/{team.model('premium')}', scorer="
    start_inspect(team, inspect_image, lambda task: task.replace("scorer=", better))
    said = f"HarnessRefused: the harness asked for the model {team.model('premium')}"
    assert "not tried again" in team.held("EvalError", saying=said, timeout=PATIENCE)
    assert team.calls("premium") == []


def test_each_side_of_a_harness_has_its_own_container_and_no_key(team, image):
    script = LOOKS_AROUND + textwrap.dedent("""
        import json, urllib.request
        assert not os.path.exists("/tmp/seen") and not os.path.exists("/dev/shm/seen")
        open("/tmp/seen", "w"), open("/dev/shm/seen", "w")
        os.umask(0o077)
        with open(os.environ["TIERGATE_RESULTS"] + "/out.jsonl", "w") as out:
            for number in range(30):
                body = {"model": os.environ["TIERGATE_MODEL"], "messages": [{"content": "hi"}]}
                headers = {"Authorization": "Bearer " + os.environ["TIERGATE_API_KEY"]}
                url = os.environ["TIERGATE_BASE_URL"] + "/chat/completions"
                urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers))
                print(json.dumps({"id": number, "outcome": "pass"}), file=out)
    """)
    harness = {"name": "own", "image": str(image), "command": ["python3", "run.py"], "format": "JSONL"}
    spec = {"harness": {"name": "own"}, "gate": {"rule": "Wilson"}}
    with team.paused("value"):
        start(team, spec, {"run.py": script}, harnesses=[harness])
        team.asked("value")
        [first] = team.eval_pods()
        # A run is judged by the policy that it was launched under, so a stricter one must replace it.
        team.catalog(endpoint=WITH_KEY, harnesses=[harness], minCases=30)
        wait_for(lambda: team.phases()[0] == "Superseded" and team.phases()[1:], "a second run")
        # Until the kubelet has stopped it, the first pod would go on to make calls of its own.
        wait_for(lambda: first not in team.eval_pods(), "the first run's pod to go")
    report = last_report(team)
    assert (report.stopped, report.output) == (None, None)
    team.applied("value")
    assert report.candidate.usage.calls == len(team.calls("premium")) == 30

    team.catalog(endpoint=WITH_KEY, harnesses=[harness | {"command": ["python3", "other.py"]}])
    team.until("Verified", "False", "EvidenceStale")


def test_a_harness_whose_image_cannot_be_pulled_is_an_error(team):
    harness = {"name": "own", "image": "localhost/NoSuchImage", "command": ["true"], "format": "JSONL"}
    start(team, {"harness": {"name": "own"}}, harnesses=[harness], maxErrorRetries=0)
    team.held("EvalError", saying="ImagePullFailed: the container tiergate-harness-candidate cannot start")


def test_a_harness_that_runs_out_of_memory_is_an_error(team, image):
    command = ["python3", "-c", "kept = b'x' * 200 * 2**20"]
    harness = {"name": "own", "image": str(image), "command": command, "format": "JSONL", "memoryMiB": 64}
    start(team, {"harness": {"name": "own"}}, harnesses=[harness], maxErrorRetries=0)
    team.held("EvalError", saying="memoryMiB", timeout=PATIENCE)


# Each excess has an end of its own. Without the sandbox's limit, its case passes and this test fails.
PROGRAMS = {
    "loops": ("while True: pass", "the code did not finish within 8 s"),
    "hoards": ("kept = [bytearray(2**20) for _ in range(400)]", "the code ran out of memory"),
    "exits": ("import os; os._exit(0)", "the code exited before the tests had finished"),
    "forks": (
        "import os, time\nfor _ in range(100):\n    if os.fork() == 0:\n        time.sleep(60); os._exit(0)",
        "the tests failed",
    ),
    "floods": ("for _ in range(100): print('x' * 2**20)", "the code printed more than 1 MiB"),
    "fills": (
        "for n in range(100): open(f'/tiergate/out/{n}', 'wb').write(bytes(2**20))",
        "the tests failed",
    ),
    "snoops": (LOOKS_AROUND, ""),
    "litters": (
        "import os, subprocess\nos.makedirs('/tmp/left/over'); os.chmod('/tmp/left', 0)\n"
        "open('/dev/shm/.left', 'w'); subprocess.Popen(['sleep', '600'], start_new_session=True)",
        "",
    ),
    "finds-it-clean": (
        "import os\nassert os.listdir('/tmp') == ['task'] and not os.listdir('/dev/shm')\n"
        "assert not [name for name in os.listdir('/proc') if name.isdigit() and 1 < int(name) < os.getpid()]",
        "",
    ),
    # As an OOM kill does under cgroup v2: a supervisor that cannot fork exits, and takes the container along.
    "ends-the-container": (
        "import resource, time\nresource.prlimit(1, resource.RLIMIT_NPROC, (1, 1)); time.sleep(60)",
        "the code brought its container down, most likely by using up its memory",
    ),
    "works": ("", ""),
}


def test_generated_code_fails_its_own_case_only_and_finds_no_key(team):
    code = {f"<{name}>": f"{source}\nanswer = 42" for name, (source, _) in PROGRAMS.items()}
    team.answer("value", answering(code))
    spec = {
        "checks": [{"type": "test_pass", "tests": "assert answer == 42"}],
        "cases": [{"id": name, "input": f"<{name}>"} for name in PROGRAMS],
    }
    python = {"name": "python", "timeoutSeconds": 8, "memoryMiB": 128}
    start(team, spec, languages=[python])
    team.held("PolicyNotMet", saying="policy.allowCodeChecks")
    assert team.jobs() == []

    team.catalog(endpoint=WITH_KEY | {"maxConcurrency": 1}, languages=[python], allowCodeChecks=True)
    outcomes = last_report(team).candidate.outcomes
    details = {outcome.id: [check.detail[-300:] for check in outcome.checks] for outcome in outcomes}
    assert {o.id: o.reason for o in outcomes} == {name: why for name, (_, why) in PROGRAMS.items()}, details
    assert "BlockingIOError" in details["forks"][0]
    assert KEY not in json.dumps(details)
    team.held("EvalFailed", saying="7 of 11 cases failed")


def test_the_coding_example_is_applied(team):
    team.answer("value", good_coder)
    objects = example("coding-agent")
    objects["EvalSet"]["spec"]["checks"].append({"type": "regex", "pattern": "import"})  # Needs libstdc++.
    start(team, objects["EvalSet"]["spec"], **objects["TierCatalog"]["spec"]["policy"])
    team.applied("value", timeout=PATIENCE)
