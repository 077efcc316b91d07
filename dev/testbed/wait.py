"""Waits on a condition, so that no test sleeps for a fixed time."""

import time


def wait_for(fn, what: str, timeout: float = 60):
    """Poll `fn` and return its first truthy value.

    An AssertionError or LookupError from `fn` means "not yet", so `fn` may assert, or index into a
    status that is not there yet. The failure shows the last value or error.
    """
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    pause = 0.02
    while True:
        error = None
        try:
            if value := fn():
                return value
            last = f"returned {value!r}"
        except (AssertionError, LookupError) as raised:
            error, last = raised, f"raised {raised!r}"
        if time.monotonic() >= deadline:
            raise TimeoutError(f"Waited {timeout:g} s for {what}. The last try {last}.") from error
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)
