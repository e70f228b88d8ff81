name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yml

  release:
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: scripts/release
      - name: Check that the tag names this version
        run: test -f "dist/pleach-${GITHUB_REF_NAME#v}.tar.gz"
      - name: Publish the archive, its checksum and the wheel
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          tar -xzf dist/*.tar.gz -C dist --strip-components 1 --wildcards '*.whl'
          gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes
