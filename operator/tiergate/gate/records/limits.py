"""The limits on records. They stand apart from the rules, so that `operator --help` imports none."""

from dataclasses import dataclass
from datetime import timedelta


@dataclass(frozen=True)
class Retention:
    """How many of an agent's records are kept, and for how long after it is deleted."""

    records: int = 10
    changes: int = 20  # Counted apart, so that a spell of retries cannot push out the audit trail.
    deleted_agents: timedelta = timedelta(days=30)
