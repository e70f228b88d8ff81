name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      # Ubuntu's own bubblewrap is older than 0.11, and cannot mount an overlay.
      - uses: mamba-org/setup-micromamba@v2
        id: micromamba
        with:
          environment-name: tools
          create-args: --channel conda-forge actionlint bubblewrap
          init-shell: none
      - name: Let bubblewrap run
        env:
          TOOLS: ${{ steps.micromamba.outputs.environment-path }}
        run: |
          sudo ln -s "$TOOLS/bin/bwrap" "$TOOLS/bin/actionlint" /usr/local/bin/
          # AppArmor denies user namespaces to a program that has no profile.
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          bwrap --version
      - run: scripts/lint
      - run: scripts/test --all

  # Only what needs no sandbox, which exists only on Linux.
  macos:
    runs-on: macos-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: scripts/test tests/graph tests/engine tests/store tests/agents tests/models
      - run: ./start.sh demo --no-sandbox
