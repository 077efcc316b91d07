"""Why something cannot go ahead."""

from tiergate.api.reasons import Reason


class Problem(Exception):
    """The message reaches status and Events, so it never quotes a prompt or a reply."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason
        self.message = message
