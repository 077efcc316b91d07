"""One JSON object per line."""

import logging
import sys

from pythonjsonlogger.json import JsonFormatter


def configure(level: str) -> None:
    handler = logging.StreamHandler(sys.stderr)
    names = {"levelname": "level", "name": "logger"}
    handler.setFormatter(
        JsonFormatter(["levelname", "name", "message"], rename_fields=names, timestamp="time")
    )
    handler.addFilter(_a_retry_is_a_warning)
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    # The libraries stay at WARNING: below that, kopf prints objects, and those hold prompts.
    logging.getLogger("tiergate").setLevel(level.upper())
    logging.getLogger("tiergate.audit").setLevel(logging.INFO)


def _a_retry_is_a_warning(record: logging.LogRecord) -> bool:
    """kopf calls it an error, and a fresh install has one while the API server loads the new kinds."""
    if record.name.startswith("kopf.") and "will retry" in str(record.msg):
        record.levelno, record.levelname = logging.WARNING, "WARNING"
    return True
