"""What an import kept, what it left out, and why."""

from collections import Counter
from dataclasses import dataclass, field

from tiergate.api.base import clip
from tiergate.api.problem import NOWHERE, Place

_MOST_CAUSES = 50


@dataclass
class ImportCounts:
    """The counts that an import reports."""

    kept: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    first: dict[str, Place] = field(default_factory=dict)  # Of each cause.
    notes: dict[str, None] = field(default_factory=dict)

    def leave_out(self, cause: str, place: Place = NOWHERE, count: int = 1) -> None:
        if not count:
            return
        cause = clip(cause, 200)
        if cause not in self.left_out and len(self.left_out) >= _MOST_CAUSES:
            cause = "other causes"
        self.left_out[cause] += count
        self.first.setdefault(cause, place)

    def commonest(self, count: int) -> str:
        return ", ".join(f"{cause} ({times:,})" for cause, times in self.left_out.most_common(count))

    def note(self, text: str) -> None:
        self.notes[text] = None

    def lines(self) -> list[str]:
        lines = [
            f"Kept {self.kept:,} case{'' if self.kept == 1 else 's'}, and left out {self.left_out.total():,}."
        ]
        if not self.kept and not self.left_out:
            lines.append("There is no record in the input.")
        for cause, count in self.left_out.most_common():
            where = f" (first: {self.first[cause]})" if self.first[cause].file else ""
            lines.append(f"{count:>9,}  {cause}{where}")
        return [*lines, *self.notes]
