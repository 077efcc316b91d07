"""What a local run is asked to do, and who hears how it goes."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

Note = Callable[[str], None]
Progress = Callable[[str], AbstractContextManager[Callable[[int, int], None]]]  # A label, then (done, total).


@dataclass(frozen=True)
class Options:
    """What the command line says. The command's help describes each."""

    agent: str | None = None
    paths: tuple[str, ...] = ()
    more_paths: tuple[str, ...] = ()
    recursive: bool = False
    from_tier: str | None = None
    from_catalog: Path | None = None
    to_tiers: tuple[str, ...] = ()
    cheapest: bool = False
    changed: bool = False
    namespace: str | None = None
    context: str | None = None
    kubeconfig: str | None = None
    cases_file: Path | None = None
    case_ids: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    limit: int | None = None
    replies: Path | None = None
    output: str = "text"
    junit: Path | None = None
    html: Path | None = None
    save_report: Path | None = None
    baseline_report: Path | None = None
    service_url: str | None = None
    results: Path | None = None
    baseline_results: Path | None = None
    run_code: bool = False

    @property
    def is_search(self) -> bool:
        return self.cheapest or len(self.to_tiers) > 1
