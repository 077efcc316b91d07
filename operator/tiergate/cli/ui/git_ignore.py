"""Keeps files that hold logged text out of Git."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.cli.ui.terminal import note

STDIN, STDOUT = Path("/dev/fd/0"), Path("/dev/fd/1")  # On Linux they resolve to a redirection's file.


def keep_out_of_git(*, read: tuple[Path, ...] = (), written: tuple[Path | None, ...] = ()) -> None:
    """Lists each file in the .gitignore beside it. Call it before the text is written.

    Raises Problem if Git tracks a file that is to be written, since no rule hides an edit of that.
    """
    for given in (*read, *filter(None, written)):
        path = Path(os.path.realpath(given))
        if not _could_be_staged(path) or _git_confirms(path, "check-ignore", "--quiet"):
            continue
        if _git_confirms(path, "--literal-pathspecs", "ls-files", "--error-unmatch"):
            tracked = f"Git tracks {path}, which is a file of logged text; untrack it with `git rm --cached`"
            if given in written:
                raise Problem(Reason.FILE_ERROR, f"{tracked}, or write to another file")
            note(f"Warning: {tracked}.")
        _ignore(path)


def _could_be_staged(path: Path) -> bool:
    """The current folder counts even outside a checkout, since `git init` may come later."""
    if path.exists() and not path.is_file():
        return False
    return path.parent == Path.cwd() or any((each / ".git").exists() for each in path.parents)


def _git_confirms(path: Path, *question: str) -> bool:
    if not (git := shutil.which("git")):
        return False
    command = [git, "-C", str(path.parent), *question, "--", f"./{path.name}"]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False).returncode == 0


def _ignore(path: Path) -> None:
    rules = path.with_name(".gitignore")
    rule = b"/" + re.sub(rb"[\r\n]", b"?", re.sub(rb"[\\*?\[ ]", rb"\\\g<0>", os.fsencode(path.name)))
    try:
        before = rules.read_bytes() if rules.exists() else b""
        if rule in before.splitlines():
            return
        with rules.open("ab") as file:
            file.write(b"\n" * (before[-1:] not in b"\n") + rule + b"\n")
    except OSError as error:
        if not os.access(path.parent, os.W_OK):
            return  # Nobody makes a commit in a folder of logs that is mounted read-only.
        message = f"{rules}: {error.strerror}, so {path.name} cannot be kept out of Git"
        raise Problem(Reason.FILE_ERROR, message) from None
    note(f"{path.name} holds logged text, so it is now listed in {os.path.relpath(rules)}.")
