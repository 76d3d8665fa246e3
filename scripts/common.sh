# shellcheck shell=bash
# Shared by the scripts: moves to the repository's root and puts the installed tools on PATH.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit 1

export HURL_VERSION=8.0.1
export TOOLS="${XDG_CACHE_HOME:-$HOME/.cache}/entroping-tools"
export PATH="$TOOLS/bin:$PATH"
export TARGET="${CARGO_TARGET_DIR:-$PWD/target}"
# Homebrew does not link its Java.
if command -v brew >/dev/null; then PATH="$(brew --prefix)/opt/openjdk/bin:$PATH"; fi

say() {
  printf '\n==> %s\n' "$*" >&2
}

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# system_packages "DEBIAN NAMES" "HOMEBREW NAMES"
system_packages() {
  local missing=() name
  if command -v apt-get >/dev/null; then
    for name in $1; do
      dpkg-query -W -f '${Status}' "$name" 2>/dev/null | grep -q 'ok installed' || missing+=("$name")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    say "Installing with apt-get: ${missing[*]}"
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
      -o DPkg::Lock::Timeout=600 "${missing[@]}" >/dev/null
  elif command -v brew >/dev/null; then
    for name in $2; do
      brew list "$name" >/dev/null 2>&1 || missing+=("$name")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    say "Installing with Homebrew: ${missing[*]}"
    brew install "${missing[@]}"
  else
    say "Found neither apt-get nor Homebrew. If the next step fails, install your system's packages for: $1"
  fi
}

# npm_packages NAME@VERSION…
npm_packages() {
  local package
  for package in "$@"; do
    if [ ! -d "$TOOLS/lib/node_modules/${package%@*}" ]; then
      say "Installing $package into $TOOLS"
      npm install --global --silent --ignore-scripts --prefix "$TOOLS" "$package"
    fi
  done
}
