"""Writes the CRDs, their JSON Schemas, the dashboard and the table of reasons: `make crds`."""

import json
from pathlib import Path

from dev.generate.dashboard import dashboard
from dev.generate.json_schemas import json_schema
from dev.generate.reasons import with_reasons
from tiergate.api.names import GROUP, VERSION
from tiergate.cli.commands.crds import as_yaml, definitions

PROJECT = Path(__file__).parents[2]
# Every file in these is generated, so any other is left over.
GENERATED_FOLDERS = ("crds", "charts/tiergate/templates/crds", "schemas/tiergate.dev")

_NOTICE = "Generated from operator/tiergate/api by `make crds`. Do not edit."


def generated_files() -> dict[str, str]:
    """Each file's text, by its path from the project's root."""
    return {
        **_crds(),
        **_chart_crds(),
        **_json_schemas(),
        "charts/tiergate/files/dashboard.json": _as_json(dashboard()),
        "docs/reference.md": with_reasons((PROJECT / "docs/reference.md").read_text()),
    }


def left_over(files) -> list[Path]:
    found = [path for folder in GENERATED_FOLDERS for path in (PROJECT / folder).glob("*")]
    return [path for path in found if str(path.relative_to(PROJECT)) not in files]


def _file_name(crd):
    return f"{crd['spec']['names']['plural']}.yaml"


def _crds():
    return {f"crds/{_file_name(crd)}": f"# {_NOTICE}\n{as_yaml([crd])}" for crd in definitions()}


def _chart_crds():
    """They are templates because `helm upgrade` ignores a chart's crds/ folder."""
    return {f"charts/tiergate/templates/crds/{_file_name(crd)}": _template(crd) for crd in definitions()}


def _json_schemas():
    """They are named as kubeconform looks them up."""
    return {
        f"schemas/{GROUP}/{crd['spec']['names']['singular']}_{VERSION}.json": _as_json(json_schema(crd))
        for crd in definitions()
    }


def _as_json(value):
    return json.dumps(value, indent=2) + "\n"


def _template(crd):
    escaped = as_yaml([crd]).removeprefix("---\n").replace("{{", '{{ "{{" }}')
    body = escaped.replace("\nspec:\n", '\n  {{- include "tiergate.crdMetadata" . | nindent 2 }}\nspec:\n', 1)
    return "{{- /* " + _NOTICE + " */}}\n{{- if .Values.crds.install }}\n" + body + "{{- end }}\n"


def main():
    files = generated_files()
    for path in left_over(files):
        path.unlink()
    for name, text in files.items():
        path = PROJECT / name
        if not path.exists() or path.read_text() != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            print(f"Wrote {name}")
