name: Entroping

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  api-tests:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false

      - name: Install Entroping and its Hurl
        working-directory: ${{ runner.temp }}
        env:
          VERSION: @VERSION@
          RELEASE: @RELEASE@
          # Paste the archive's checksum here to accept only that file, even if the release changes.
          SHA256: ""
        run: |
          name=entroping-$VERSION-$(uname -m)-unknown-linux-gnu
          curl -fsSL --retry 3 -O "$RELEASE/$name.tar.gz"
          sum=${SHA256:-$(curl -fsSL --retry 3 "$RELEASE/SHA256SUMS" | grep -F " $name.tar.gz" | cut -c 1-64)}
          echo "$sum  $name.tar.gz" | sha256sum --check
          tar -xzf "$name.tar.gz"
          echo "$PWD/$name/bin" >>"$GITHUB_PATH"

@STEPS@      - name: Run the tests
        env:
          # One line for each {{variable}} of the tests. Take credentials from `secrets`.
          @VARIABLES@
        run: |
          if env | grep '^HURL_VARIABLE_[^=]*=$'; then
            echo "::error::The variables above are empty. Give them values in the repository's settings."
            exit 1
          fi
          entroping doctor --ci
          entroping run --ci @FLAGS@ --report json,junit,html@SERVICE@

      - name: Keep the reports
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: entroping-reports
          path: reports/
          if-no-files-found: ignore
