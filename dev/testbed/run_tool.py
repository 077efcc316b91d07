"""`python -m dev.testbed.run_tool helm lint ...` runs a pinned program, away from the user's settings."""

import subprocess
import sys
import tempfile
from pathlib import Path

from dev.testbed.cluster import private_env
from dev.testbed.tools import tool

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        sys.exit(subprocess.call([tool(sys.argv[1]), *sys.argv[2:]], env=private_env(Path(home))))
