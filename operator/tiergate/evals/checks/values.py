"""Finding and comparing values in a reply."""

import json
import re
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, Field

from tiergate.api.base import Json
from tiergate.evals.checks.base import CheckFailed, Reply
from tiergate.evals.checks.prompt import as_text, placeholders_in

if TYPE_CHECKING:
    from jsonpath import CompoundJSONPath, JSONPath

_PLAIN_KEY = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_NUMBER = re.compile(r"[-+]?([0-9]{1,40}\.?[0-9]{0,40}|\.[0-9]{1,40})([eE][-+]?[0-9]{1,3})?")


@lru_cache(maxsize=1024)
def _compile_path(path: str) -> "JSONPath | CompoundJSONPath":
    import jsonpath

    prefix = "" if path.startswith("$") else "$" if path.startswith(("[", "..")) else "$."
    try:
        return jsonpath.compile(prefix + path, strict=True)
    except (jsonpath.JSONPathError, ValueError, OverflowError, RecursionError):
        raise ValueError("not a JSONPath (RFC 9535); write a key with other signs as ['the-key']") from None


def _valid_path(path: str) -> str:
    if not _PLAIN_KEY.fullmatch(path):
        _compile_path(path)
    return path


Path = Annotated[str, Field(min_length=1, max_length=512), AfterValidator(_valid_path)]
Word = Annotated[str, Field(max_length=253, pattern=r"\S")]
FIELD = "A JSONPath into the reply's JSON; the leading $. is optional. Every match must pass."


def awaits_filling(value: Any) -> bool:
    """A check is also built with its placeholders as written, for the EvalSet's digest."""
    return isinstance(value, str) and bool(placeholders_in(value))


def document_of(reply: Reply) -> Json | list[Any]:
    if reply.document is None:
        raise CheckFailed("the reply is not a JSON object or list")
    return reply.document


def json_text(value: Any) -> str:
    """For a failure's detail."""
    return json.dumps(value, sort_keys=True, ensure_ascii=False, separators=(",", ":"))


def subject(path: str | None) -> str:
    """How a reason names the path. A filter's condition may quote a case, so it is left out."""
    if path is None:
        return "the reply"
    return path[: path.index("?")] + "?...]" + path[path.rindex("]") + 1 :] if "?" in path else path


def matches_in(document: Json | list[Any], path: str) -> list[Any]:
    if _PLAIN_KEY.fullmatch(path):  # The usual path needs no library, whose import takes time.
        return [document[path]] if isinstance(document, dict) and path in document else []
    from jsonpath import JSONPathError

    try:
        return _compile_path(path).findall(document)
    except JSONPathError as error:
        raise CheckFailed(f"{subject(path)} cannot be read from the reply", str(error)) from None


def select(reply: Reply, path: str | None) -> list[Any]:
    """What the path matches, which is never nothing. Without a path, the answer's text."""
    if path is None:
        return [reply.answer]
    if not (found := matches_in(document_of(reply), path)):
        raise CheckFailed(f"{subject(path)} is missing", f"nothing matches {path}")
    return found


def select_text(reply: Reply, path: str | None) -> list[str]:
    return [as_text(value) for value in select(reply, path)]


def same(left: Any, right: Any) -> bool:
    """JSON's equality, in which true is not 1."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same(item, right[key]) for key, item in left.items())
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same, left, right))
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def as_number(value: Any) -> Decimal | None:
    """A decimal, so that 60.1 is within 0.1 of 60."""
    text = str(value).strip() if isinstance(value, str | int | float) else ""
    return Decimal(text) if _NUMBER.fullmatch(text) else None
