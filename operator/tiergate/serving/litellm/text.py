"""The text of models.yaml, with one entry on each line: plain, or as the chart's callback reads it."""

import re
from collections.abc import Container, Mapping
from dataclasses import dataclass
from functools import lru_cache

from tiergate.serving.rollout import short_digest

_HEADER = "# Written by tiergate. Edits are overwritten.\n"
_PLAIN = re.compile(r'^- \{"model_name": "([-.a-z0-9]+)", "litellm_params": (\{.*\})\}$', re.MULTILINE)
_ROUTE = re.compile(r"^- &(\w+) (\{.*\})$", re.MULTILINE)
_ARM = re.compile(
    r'^- \{"model_name": "([-.a-z0-9]+)", "litellm_params": \*(\w+), '
    r'"model_info": \{"id": "([-.\w]+)"\}(?:, "weight": (\d+))?\}$',
    re.MULTILINE,
)


@dataclass(frozen=True)
class Arm:
    """One model of an alias."""

    id: str
    route: str  # Its litellm_params, on one line.


@dataclass(frozen=True)
class Entry:
    """Where an alias leads. The canary gets `weight` percent, and the main arm the rest."""

    main: Arm
    canary: Arm | None = None
    weight: int = 0

    @property
    def arms(self) -> tuple[Arm, ...]:
        return (self.main, self.canary) if self.canary else (self.main,)

    @property
    def weights(self) -> dict[str, int]:
        return {self.main.id: 100 - self.weight} | ({self.canary.id: self.weight} if self.canary else {})


def plain_text(entries: Mapping[str, Entry]) -> str:
    """For a proxy without the callback, which would give a second entry its share whatever the weights."""
    lines = [_plain_line(alias, entry.main) for alias, entry in sorted(entries.items())]
    return _HEADER + _section("model_list", lines)


def followed_text(entries: Mapping[str, Entry], revision: str) -> str:
    """LiteLLM itself reads model_list alone, so only the callback can send anything to a canary."""
    listed = sorted(entries.items())
    routes = sorted({_route_line(arm.route) for _, entry in listed for arm in entry.arms})
    mains = [_arm_line(alias, entry.main) for alias, entry in listed]
    canaries = [_arm_line(alias, entry.canary, entry.weight) for alias, entry in listed if entry.canary]
    return (
        _HEADER
        + _section("tiergate_routes", routes)
        + _section("model_list", mains)
        + _section("tiergate_canaries", canaries)
        + f'tiergate_revision: "{revision}"\n'
    )


def read_entries(text: str) -> dict[str, Entry]:
    """From either form. A line that is not as it was written is passed over."""
    entries = {alias: Entry(Arm(f"{alias}_{_anchor(route)}", route)) for alias, route in _PLAIN.findall(text)}
    routes = dict(_ROUTE.findall(text))
    for alias, anchor, arm, weight in _ARM.findall(text):
        if anchor in routes and not weight:
            entries[alias] = Entry(Arm(arm, routes[anchor]))
        elif anchor in routes and alias in entries:
            entries[alias] = Entry(entries[alias].main, Arm(arm, routes[anchor]), int(weight))
    return entries


def bytes_for(alias: str, arm: Arm, *, followed: bool, known_routes: Container[str]) -> int:
    """What one more arm adds to the text."""
    if not followed:
        return len(_plain_line(alias, arm))
    return len(_arm_line(alias, arm, 100)) + (0 if arm.route in known_routes else len(_route_line(arm.route)))


def _section(name: str, lines: list[str]) -> str:
    return f"{name}:\n" + "".join(lines) if lines else f"{name}: []\n"


def _plain_line(alias: str, arm: Arm) -> str:
    return f'- {{"model_name": "{alias}", "litellm_params": {arm.route}}}\n'


def _route_line(route: str) -> str:
    return f"- &{_anchor(route)} {route}\n"


def _arm_line(alias: str, arm: Arm, weight: int | None = None) -> str:
    route, share = _anchor(arm.route), "" if weight is None else f', "weight": {weight}'
    info = f'{{"id": "{arm.id}"}}'
    return f'- {{"model_name": "{alias}", "litellm_params": *{route}, "model_info": {info}{share}}}\n'


@lru_cache(maxsize=1024)
def _anchor(route: str) -> str:
    """A fleet has few routes, so each is written once, and its aliases refer to it."""
    return short_digest(route)
