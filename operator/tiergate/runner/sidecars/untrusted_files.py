"""Reading what a harness or generated code wrote."""

import errno
import os
import stat
from pathlib import Path
from typing import BinaryIO


def open_plain(path: Path | str, folder: int | None = None) -> BinaryIO:
    """A link could lead to the runner's own environment, with its keys, and a pipe could block for ever."""
    not_plain = OSError(errno.EINVAL, "it is a link, or not a plain file")
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    except OSError as error:
        raise (not_plain if error.errno == errno.ELOOP else error) from None
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise not_plain
    return os.fdopen(descriptor, "rb")


def tail(path: Path, length: int) -> tuple[str, int]:
    """The end of a file, and its size. What cannot be read is empty."""
    try:
        with open_plain(path) as file:
            size = os.fstat(file.fileno()).st_size
            file.seek(max(0, size - length))
            return file.read(length).decode(errors="replace"), size
    except OSError:
        return "", 0
