name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  check:
    name: make ${{ matrix.target }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        target: [lint, test, e2e, dist]
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # The upgrade test builds the last release from the history.
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/cache@v4
        with:
          path: ~/.cache/tiergate
          key: programs-${{ matrix.target }}-${{ hashFiles('dev/testbed/tools.py') }}
      - name: Install promtool
        if: matrix.target == 'e2e'
        run: sudo apt-get update -qq && sudo apt-get install -qq --no-install-recommends promtool
      - run: make ${{ matrix.target }}
