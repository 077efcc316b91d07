"""A run as one HTML file. The run is data in it, which the script puts on the page only as text."""

import base64
import hashlib
import json
from importlib import resources
from string import Template
from typing import Any

from tiergate.cli.report.view_models import RunView
from tiergate.cli.ui.terminal import escape


def _asset(name: str) -> str:
    return (resources.files("tiergate.cli.report") / name).read_text(encoding="utf-8")


def _allowed(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _visible(value: Any) -> Any:
    """Bidi controls and other invisible characters are spelt out, so a reply cannot pose as another."""
    if isinstance(value, str):
        return "\n".join(map(escape, value.replace("\r\n", "\n").expandtabs(4).split("\n")))
    if isinstance(value, dict):
        return {key: _visible(item) for key, item in value.items()}
    return [_visible(item) for item in value] if isinstance(value, list) else value


def page(view: RunView) -> bytes:
    style, script = _asset("page.css"), _asset("page.js")
    policy = (
        f"default-src 'none'; style-src {_allowed(style)}; script-src {_allowed(script)}; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
    )
    data = json.dumps(_visible(view.to_json()), separators=(",", ":")).replace("<", "\\u003c")
    return (
        Template(_asset("page.html"))
        .substitute(policy=policy, style=style, script=script, data=data)
        .encode()
    )
