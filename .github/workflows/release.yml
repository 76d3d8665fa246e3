name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  package:
    strategy:
      matrix:
        include:
          # Debian 12 sets the oldest glibc that the Linux packages run on.
          - { runner: ubuntu-24.04, container: "rust:1.95-bookworm" }
          - { runner: ubuntu-24.04-arm, container: "rust:1.95-bookworm" }
          - { runner: macos-15, container: "" }
          - { runner: macos-15-intel, container: "" }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    timeout-minutes: 90
    env:
      ENTROPING_REPOSITORY: ${{ github.server_url }}/${{ github.repository }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Check that the tag is the version
        run: grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - name: Install Rust
        if: matrix.container == ''
        run: |
          rustup toolchain install 1.95 --profile minimal
          rustup default 1.95
      - run: scripts/package
      - uses: actions/upload-artifact@v7
        with:
          name: package-${{ matrix.runner }}
          path: |
            target/package/*.tar.gz
            target/package/*.whl
          if-no-files-found: error

  publish:
    needs: package
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          path: release
          merge-multiple: true
      - name: Publish the packages with their checksums
        env:
          GH_TOKEN: ${{ github.token }}
        working-directory: release
        run: |
          sha256sum -- *.tar.gz *.whl >SHA256SUMS
          awk -v heading="## ${GITHUB_REF_NAME#v}" '/^## / { inside = ($0 == heading); next } inside' ../CHANGELOG.md |
            gh release create "$GITHUB_REF_NAME" --verify-tag --notes-file - -- *
