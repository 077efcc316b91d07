"""Notes on agents, of which those that differ only in the agent's name and namespace are said once."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tiergate.cli.ui.output import Block, Fields, some

_NAME = re.compile(r"([a-z0-9]+(?:[-.][a-z0-9]+)*)")
_RECORD_OR_RUN = re.compile(r"-\d{6}|-\d+-[0-9a-z]{5}")  # What follows the agent's name in theirs.


class _Note(NamedTuple):
    key: str
    pieces: list[str]

    def blank(self, piece: str) -> str | None:
        namespace, _, name = self.key.rpartition("/")
        if piece.startswith(name) and _RECORD_OR_RUN.fullmatch(piece, len(name)):
            return "AGENT-..."
        return "AGENT" if piece == name else "NS" if piece == namespace else None

    def is_like(self, other: "_Note") -> bool:
        return len(self.pieces) == len(other.pieces) and all(
            ours == theirs or self.blank(ours) == (other.blank(theirs) or "")
            for ours, theirs in zip(self.pieces, other.pieces, strict=True)
        )


def grouped(notes: Iterable[tuple[str, str]]) -> list[Block]:
    """Each note comes with its agent, as NS/AGENT or AGENT."""
    groups: list[list[_Note]] = []
    for key, text in notes:
        note = _Note(key, _NAME.split(text))
        if group := next((group for group in groups if note.is_like(group[0])), None):
            group.append(note)
        else:
            groups.append([note])
    own = [(group[0].key, _common(group)) for group in groups if len(group) == 1]
    shared = [f"{some([note.key for note in group])}: {_common(group)}" for group in groups if len(group) > 1]
    return [Fields(own), *shared]


def _common(group: Sequence[_Note]) -> str:
    columns = zip(*(note.pieces for note in group), strict=True)
    return "".join(each[0] if len(set(each)) == 1 else group[0].blank(each[0]) or "" for each in columns)
