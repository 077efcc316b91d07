"""The peak memory of sampling a 1 GB log: `python -m dev.import_memory`. It fails above 200 MiB."""

import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

LOG_BYTES = 10**9
LIMIT_MIB = 200


def write_log(path: Path) -> None:
    """Conversations of five calls of about 10 KB, each of which repeats the one before."""
    noise = random.Random(1)
    system = {"role": "system", "content": noise.randbytes(2000).hex()}
    with path.open("w") as log:
        while log.tell() < LOG_BYTES:
            messages = [system]
            for _ in range(5):
                messages.append({"role": "user", "content": noise.randbytes(500).hex()})
                answer = {"role": "assistant", "content": noise.randbytes(500).hex()}
                call = {"id": noise.randbytes(8).hex(), "call_type": "acompletion", "model": "large"}
                call |= {"messages": messages, "response": {"choices": [{"message": answer}]}}
                log.write(json.dumps(call) + "\n")
                messages.append(answer)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_log(log := Path(folder, "log.jsonl"))
        program = Path(sys.executable).with_name("tiergate")
        command = [program, "cases", "import", log, "--format=litellm", "--sample=400"]
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    print(f"{usage.ru_maxrss >> 10} MiB at the peak, and {usage.ru_utime + usage.ru_stime:.0f} s of CPU")
    sys.exit(bool(status) or usage.ru_maxrss >> 10 > LIMIT_MIB)
