"""LiteLLM with the chart's callback, beside the same proxy without it."""

import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from statistics import median

import httpx
import psutil

from dev.bench.figures import Figure, paired, ratio
from dev.testbed.followed_proxy import arm, followed_proxy
from dev.testbed.images import uses_docker
from dev.testbed.kubelet_cluster import build_image, kubelet_cluster
from dev.testbed.plugin import BIN
from dev.testbed.processes import run
from dev.testbed.proxy_pods import NAMESPACE, ProxyPods, ask
from dev.testbed.release import Release
from dev.testbed.scripted_models import ScriptedModels
from dev.testbed.serving import ask_for_aliases
from dev.testbed.team import AGENT, Team, condition, right
from dev.testbed.wait import wait_for
from tiergate.api.names import ROLLBACK_ANNOTATION
from tiergate.serving.litellm.text import Entry

ALIASES, PAIRS, WARM_UP = 5000, 1500, 200
ROLLBACKS = 3


def overhead(folder):
    """The two proxies take turns, call by call, so that both meet the same machine."""
    with ExitStack() as stack:
        models = stack.enter_context(ScriptedModels())
        for model in ("gpt-4.1", "gpt-4o-mini"):
            models.script(model, right)
        aliases = [f"team-{number // 10}.agent-{number % 10}" for number in range(ALIASES)]
        entries = {
            alias: Entry(arm(alias, models.url, "gpt-4.1"), arm(alias, models.url, "gpt-4o-mini"), 25)
            if number % 10 == 0
            else Entry(arm(alias, models.url, "gpt-4.1"))
            for number, alias in enumerate(aliases)
        }
        proxies = {}
        for callback in (True, False):
            (directory := folder / f"callback-{callback}").mkdir()
            proxies[callback] = stack.enter_context(followed_proxy(directory, entries, callback=callback))
        _put_children_on_one_core()
        seconds = {True: [], False: []}
        for number in range(WARM_UP + PAIRS):
            if number == WARM_UP:
                spent = {callback: _cpu_seconds(client) for callback, (client, _) in proxies.items()}
            for callback in (True, False) if number % 2 else (False, True):
                client, _ = proxies[callback]
                call = ask(client, "", aliases[number % 20 * 5], number)
                assert call.status == 200, call.text
                seconds[callback].append(call.ended - call.started)
                client.get("/health/liveliness")  # It returns when the call's logging has had its turn.
        spent = {
            callback: _cpu_seconds(client) - spent[callback] for callback, (client, _) in proxies.items()
        }
        client, mounted = proxies[True]
        mounted.update({aliases[0]: Entry(entries[aliases[0]].main)})
        after_change = ask(client, "", aliases[0])
    own, bare = (seconds[callback][WARM_UP:] for callback in (True, False))
    yield paired(f"a call with the callback and {ALIASES} aliases", own, bare, at_most=1.03)
    yield ratio("the proxy's processor time for those calls", spent[True], spent[False])
    yield Figure("the first call after the list has changed", after_change.ended - after_change.started, " s")


def _put_children_on_one_core():
    """Left alone, each proxy keeps to a core of its own, and cores differ by more than the target allows."""
    core = min(os.sched_getaffinity(0))
    for child in psutil.Process().children():
        for thread in child.threads():
            os.sched_setaffinity(thread.id, {core})


def _cpu_seconds(client):
    return float(re.search(r"^process_cpu_seconds_total (.+)", client.get("/metrics/").text, re.MULTILINE)[1])


def rollback(folder):
    """From the start of the command until each replica answers with the old model."""
    what = "a rollback, on both replicas of LiteLLM"
    if uses_docker():
        yield Figure(what, None, detail="it needs TIERGATE_E2E_CLUSTER=node")
        return
    image = build_image()
    with kubelet_cluster(folder) as cluster, cluster.scripted_models() as models:
        cluster.load_image(image)
        proxy = ProxyPods(cluster, image)
        proxy.deploy()
        Release(cluster, image).upgrade({"litellm": {"namespace": NAMESPACE}})
        teams = [Team(cluster.kube, models).start() for _ in range(ROLLBACKS + 1)]
        for team in teams:
            ask_for_aliases(team)
            team.want("value")
            team.applied("value")

        _settle(proxy, teams[-1], "Every replica")
        urls = proxy.replica_urls()
        followed = [_timed(cluster, team, lambda team: _answer_as_before(urls, team)) for team in teams[:-1]]
        proxy.deploy(callback=False)
        _settle(proxy, teams[-1], "has started with")
        old_pods = proxy.lives().keys()
        rolled = _timed(cluster, teams[-1], lambda _: _are_out_of_service(proxy, old_pods))
        assert _answer_as_before([proxy.service_url()], teams[-1])
    whole, after_request = zip(*followed, strict=True)
    detail = f"the slowest of {ROLLBACKS}; the median is {median(whole):.3g} s"
    yield Figure(what, max(whole), " s", at_most=5, detail=detail)
    yield Figure("of that, after the command has sent its request", max(after_request), " s")
    yield Figure("the same by a roll, without the callback", rolled[0], " s")


def _settle(proxy, team, saying):
    def shown():
        return saying in condition(team.kube.get("TierCatalog", team.ns), "LiteLLM")["message"]

    wait_for(shown, "the proxy to have the list", 600)
    proxy.wait_until_ready()


def _timed(cluster, team, is_done):
    """The seconds from the command's start, and from its request."""
    command = [BIN / "kubectl-tiergate", "--kubeconfig", cluster.kubeconfig, "-n", team.ns, "rollback", AGENT]
    with ThreadPoolExecutor() as beside:
        started = time.monotonic()
        running = beside.submit(run, [*command, "--reason=a benchmark", "--rollout-timeout=600"])
        wait_for(lambda: ROLLBACK_ANNOTATION in team.agent()["metadata"]["annotations"], "the request")
        asked = time.monotonic()
        wait_for(lambda: is_done(team), "the rollback to reach the proxy", 600)
        ended = time.monotonic()
        running.result()
    return ended - started, ended - asked


def _answer_as_before(urls, team):
    with httpx.Client(trust_env=False, verify=False, timeout=60) as client:
        asked = len(team.calls("premium"))
        return all(ask(client, url, f"{team.ns}.{AGENT}").status == 200 for url in urls) and len(
            team.calls("premium")
        ) == asked + len(urls)


def _are_out_of_service(proxy, uids):
    return all(
        "deletionTimestamp" in pod["metadata"] for pod in proxy.pods() if pod["metadata"]["uid"] in uids
    )
