# The hooks run the pinned programs in .venv, so they agree with `make lint`. Run that once to install them.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix --force-exclude
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: system
        types: [python]
      - id: mypy
        name: mypy
        entry: .venv/bin/mypy
        language: system
        files: ^operator/.*\.py$
        pass_filenames: false
      - id: import-layers
        name: import layers
        entry: .venv/bin/lint-imports
        language: system
        files: ^(operator/.*\.py|pyproject\.toml)$
        pass_filenames: false
      - id: generated-files
        name: CRDs, schemas and the dashboard
        entry: .venv/bin/python -m dev.generate
        language: system
        files: ^(operator/.*\.py|dev/generate/.*)$
        pass_filenames: false
