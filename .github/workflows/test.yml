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
      - name: Install the system's packages
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qq bubblewrap git-lfs openssh-client postgresql
          sudo apt-get install -qq golang-go junit4 libmaven-{compiler,resources}-plugin-java libsurefire-java maven ninja-build
      - uses: mamba-org/setup-micromamba@v2
        id: tools
        with:
          environment-name: tools
          create-args: --channel conda-forge actionlint bubblewrap
          init-shell: none
          micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
      - name: Fetch an old Git and an old bubblewrap
        working-directory: ${{ runner.temp }}
        run: |
          bin/micromamba create --yes --prefix "$PWD/old-git" --channel conda-forge git=2.35.3
          oldest=$(apt-cache madison bubblewrap | awk '{ print $3 }' | sort -V | head -n 1)
          apt-get download "bubblewrap=$oldest"
          dpkg --extract bubblewrap_*.deb old-bwrap
          echo "$PWD/bin" >> "$GITHUB_PATH" # For scripts/mirror-servers.
          echo "PLEACH_TEST_OLD_GIT=$PWD/old-git/bin/git" >> "$GITHUB_ENV"
          echo "PLEACH_TEST_OLD_BWRAP=$PWD/old-bwrap/usr/bin/bwrap" >> "$GITHUB_ENV"
      - name: Try Ubuntu's own bubblewrap, with the AppArmor profile
        run: |
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=1
          sudo install -m 644 sandbox/pleach_sandbox/pleach-bwrap.apparmor /etc/apparmor.d/pleach-bwrap
          sudo apparmor_parser -r /etc/apparmor.d/pleach-bwrap
          scripts/test tests/sandbox
      - name: Change to a bubblewrap that mounts overlays itself
        env:
          TOOLS: ${{ steps.tools.outputs.environment-path }}
        run: |
          sudo ln -s "$TOOLS/bin/bwrap" "$TOOLS/bin/actionlint" /usr/local/bin/
          # The profile covers only the one in /usr/bin.
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          bwrap --version
      - run: scripts/lint
      - run: scripts/test --all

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
      - run: scripts/test tests/graph tests/engine tests/store tests/agents tests/models --ignore tests/agents/linux
      - run: scripts/test tests/sandbox --ignore tests/sandbox/linux
      - name: Run the demo under Seatbelt
        shell: bash
        run: |
          ./start.sh demo 2>&1 | tee "$RUNNER_TEMP/demo.log"
          # Where it finds none, the demo goes on without.
          if grep "no sandbox" "$RUNNER_TEMP/demo.log"; then exit 1; fi
