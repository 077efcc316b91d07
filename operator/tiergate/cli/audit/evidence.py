"""The evidence of one run as a file: its record, its report and its frozen input."""

import base64
import json
from pathlib import Path
from typing import Literal, Self

from pydantic import ValidationError

from tiergate.api.base import Model, digest_of, explain
from tiergate.api.tierdecision import EndedRun, TierDecisionSpec
from tiergate.cli.ui.terminal import CommandError

_LARGEST_FILE = 128 << 20


class Damaged(Exception):
    """The file is not as it was exported. The text says how."""


class Evidence(Model):
    """What `report --export` writes. The report and the input are gzipped JSON, in base64."""

    kind: Literal["TiergateEvidence"] = "TiergateEvidence"
    format: Literal[1] = 1
    namespace: str
    record: TierDecisionSpec  # The one that ended the run.
    rebuilt: bool  # The input was not kept, and was made again from an EvalSet with the same digest.
    report: str
    input: str

    @classmethod
    def of(
        cls, namespace: str, record: TierDecisionSpec, report: bytes, run_input: bytes, *, rebuilt: bool
    ) -> Self:
        report_text, input_text = (base64.b64encode(packed).decode() for packed in (report, run_input))
        return cls(namespace=namespace, record=record, rebuilt=rebuilt, report=report_text, input=input_text)

    @property
    def result(self) -> EndedRun:
        assert self.record.result, "parse() refuses a record that ends no run"
        return self.record.result

    @property
    def packed_report(self) -> bytes:
        return base64.b64decode(self.report)

    @property
    def packed_input(self) -> bytes:
        return base64.b64decode(self.input)

    def to_bytes(self) -> bytes:
        return _sealed(self.to_json())

    @classmethod
    def parse(cls, content: bytes) -> Self:
        """Raises Damaged unless every byte is as `to_bytes` wrote it."""
        try:
            fields = {name: value for name, value in json.loads(content).items() if name != "checksum"}
        except (ValueError, AttributeError, RecursionError):
            raise Damaged("it is damaged, or was not written by `report --export`") from None
        # Checked on the JSON as it stands, so that fields which a later release adds change nothing.
        if _sealed(fields) != content:
            raise Damaged(
                "it does not match its checksum: it was changed, or not written by `report --export`"
            )
        try:
            evidence = cls.model_validate(fields)
        except ValidationError as error:
            raise Damaged(f"this release cannot read it ({explain(error)})") from None
        if evidence.record.result is None:
            raise Damaged("its record ends no run")
        return evidence


def _sealed(fields: dict[str, object]) -> bytes:
    """The checksum covers the values, and the one way of writing them covers all other bytes."""
    return (json.dumps({"checksum": digest_of(fields), **fields}, indent=1, sort_keys=True) + "\n").encode()


def is_evidence(content: bytes) -> bool:
    return b'"TiergateEvidence"' in content and content.startswith(b"{")


def read_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(_LARGEST_FILE + 1)
    except OSError as error:
        raise CommandError(f"{path}: {error.strerror}") from None
    if len(content) > _LARGEST_FILE:
        raise CommandError(f"{path} is over the limit of {_LARGEST_FILE >> 20} MiB")
    return content
