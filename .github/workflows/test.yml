name: Test

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Install Rust
        run: |
          rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt
          rustup default 1.95
      - uses: actions/cache@v5
        with:
          path: |
            ~/.cache/entroping-tools
            ~/.cargo/registry
            target
          key: test-${{ hashFiles('Cargo.lock', 'scripts/setup', 'scripts/common.sh') }}
          restore-keys: test-
      - run: scripts/test
