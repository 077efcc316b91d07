"""`make demo`: a scan, then a throwaway cluster with the real operator, and its story in kubectl."""

import os
import shlex
import signal
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from dev.demo.casts import live_cast, scripted_cast
from dev.demo.console import Console
from dev.demo.opening import scan_a_log
from dev.demo.story import tell
from dev.testbed.installation import installation
from dev.testbed.ollama import Ollama
from dev.testbed.scripted_models import ScriptedModels


def main(*, live, keep):
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack:
        directory = stack.enter_context(tempfile.TemporaryDirectory(prefix="tiergate-demo-"))
        shop = Path(directory, "scan")
        scan_a_log(shop, stack.enter_context(ScriptedModels()))
        print("In a cluster, the gate decides.")
        print("Starting etcd, kube-apiserver, kube-controller-manager and the operator on loopback.")
        print("A stand-in node runs each Job's pod as a local process. Your own kubeconfig is not used.")
        installed = stack.enter_context(installation(directory))
        operator = stack.enter_context(installed.operator())
        cast = live_cast(stack.enter_context(Ollama())) if live else scripted_cast(installed.models)
        console = Console(installed.cluster, cast.namespace)
        tell(console, cast)
        if keep:
            with suppress(KeyboardInterrupt):
                print("\nThe cluster stays up until you press Ctrl-C. In another terminal:\n")
                print(console.exports())
                print(f"  export SHOP={shlex.quote(str(shop))}")
                print(f"\nThe scan's page and manifests: {shop}", end="")
                print(f"\nThe savings page: {installed.cluster.directory / 'savings.html'}", end="")
                print(f"\nMetrics: {operator.url}/metrics\nThe operator's log: {operator.log_file}")
                signal.pause()
    print("\nThe cluster is gone." + ("" if keep else " To explore it, run: make demo KEEP=1"))


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    try:
        main(live=os.environ.get("LIVE") == "1", keep=os.environ.get("KEEP") == "1")
    except KeyboardInterrupt:
        sys.exit(130)
