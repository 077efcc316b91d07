# Checks a pull request, for a folder like gitops/kustomize. Copy it to .github/workflows/. See docs/gitops.md.
# TIERGATE_WHEEL is where you keep the wheel of the operator's release, which `make dist` builds.
# The key's variable is named after the catalog's endpoint, here gateway.
# Without the last step, add stale to --fail-on. Where the catalog is kept, add loosened.
name: tiergate
on:
  pull_request:
    paths: ["deploy/**"]
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    env:
      FOLDER: deploy
      KUBECONFIG: kubeconfig
    steps:
      - uses: actions/checkout@v4
      - name: Install
        run: |
          pipx install "$WHEEL"
          printf '%s' "$CONFIG" > "$KUBECONFIG"
        env:
          WHEEL: ${{ vars.TIERGATE_WHEEL }}
          CONFIG: ${{ secrets.TIERGATE_KUBECONFIG }}
      - name: Render
        run: kubectl kustomize "$FOLDER" > rendered.yaml
      - name: Validate
        run: tiergate validate -f rendered.yaml
      - name: Plan
        run: tiergate plan -f rendered.yaml -o markdown --fail-on hold,weakened >> "$GITHUB_STEP_SUMMARY"
      - name: Evaluate
        run: tiergate eval --changed -f rendered.yaml
        env:
          TIERGATE_API_KEY_GATEWAY: ${{ secrets.EVAL_API_KEY }}
