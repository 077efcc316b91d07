import os
import re
import signal
import subprocess
import sys
from pathlib import Path

from dev.testbed.processes import kill, run, spawn
from dev.testbed.tools import tool

README = Path(__file__).parents[2] / "README.md"
TUTORIAL = README.parent / "docs" / "tutorial.md"


def test_the_demo_tells_its_story_stays_up_when_asked_and_then_cleans_up(tmp_path):
    untouched = tmp_path / "kubeconfig"
    env = {**os.environ, "KEEP": "1", "LIVE": "", "KUBECONFIG": str(untouched)}
    argv = [sys.executable, "-m", "dev.demo"]
    demo = spawn(argv, env=env, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, text=True)
    try:
        story = "".join(iter(lambda: _unless_last(demo.stdout.readline()), ""))
        assert re.search(r"ticket-router +premium .* budget +[1-9]", story.partition("Starting etcd")[0])
        shown = re.search(r"```console\n(.*?)```", README.read_text(), re.DOTALL)[1]
        assert [line for line in shown.splitlines() if line not in story] == []
        assert "The models are scripted" in story
        assert "Downgrade premium -> budget is held: 2 of 12 cases failed" in story
        assert re.search(r"summariser +premium +2,500,000 .* value +[1-9]", story)
        kubeconfig = Path(re.search("export KUBECONFIG=(.*)", story)[1])
        options = [f"--kubeconfig={kubeconfig}", f"--cache-dir={tmp_path}"]
        assert "mcc-classifier" in run([tool("kubectl"), *options, "get", "agenttiers"]).stdout
        follow_the_tutorial("\n".join(re.findall("export .*", story)), tmp_path)
        demo.send_signal(signal.SIGINT)
        assert demo.wait(60) == 0
    finally:
        kill(demo)
    assert not kubeconfig.parent.exists()
    assert not untouched.exists()


def follow_the_tutorial(exports, folder):
    """Each command block succeeds, and prints the text block that follows it."""
    steps = re.findall(r"```sh\n(.*?)```\s*(?:```text\n(.*?)\n```)?", TUTORIAL.read_text(), re.DOTALL)
    assert [expected for _, expected in steps if expected][-1] == "large-2"
    env = {"PATH": os.defpath, "HOME": str(folder)}
    for commands, expected in steps:
        assert expected in run(["bash", "-ec", f"{exports}\n{commands}"], cwd=folder, env=env).stdout


def _unless_last(line):
    return "" if line.startswith("Metrics:") else line
