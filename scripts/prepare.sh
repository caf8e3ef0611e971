# Shared by scripts/test and scripts/bench, which source it from the top of the checkout.

export PATH=$PATH:/usr/sbin:/sbin

step() { printf '== %s\n' "$1" >&2; }

fail() {
  printf '%s: %s\n' "$0" "$1" >&2
  exit 1
}

# as_root runs a command as root with the caller's Go, modules and test settings.
# Root keeps a build cache of its own, so the caller's stays writable.
as_root() {
  if [ "$(id -u)" = 0 ]; then
    "$@"
  else
    sudo -H env "PATH=$PATH" "GOMODCACHE=$(go env GOMODCACHE)" "GOPROXY=$(go env GOPROXY)" GOFLAGS=-buildvcs=false \
      "REASONIX_MOUNT_LONG=${REASONIX_MOUNT_LONG:-}" "REASONIX_MOUNT_SEED=${REASONIX_MOUNT_SEED:-}" "$@"
  fi
}

# need_programs installs the programs that are missing. Each argument is PROGRAM,
# or PROGRAM:PACKAGE where Debian's package has another name.
need_programs() {
  local wanted packages=()
  for wanted; do
    command -v "${wanted%:*}" >/dev/null || packages+=("${wanted#*:}")
  done
  [ ${#packages[@]} -gt 0 ] || return 0
  step "Installing ${packages[*]}"
  as_root apt-get update -qq >&2
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${packages[@]}" >&2
}

# need_agents installs the real agents, at the versions in their lock file.
need_agents() {
  need_programs node:nodejs npm
  local agents=integration/agents
  [ "$agents/node_modules/.package-lock.json" -nt "$agents/package-lock.json" ] && return
  step "Installing the agents"
  # Not `npm ci`, which wants the lock file to list Reasonix's builds for every platform.
  npm install --no-save --prefix "$agents" --ignore-scripts --no-audit --no-fund >&2
}

command -v go >/dev/null || fail "Go is missing: install it from https://go.dev/dl/"
[ "$(id -u)" = 0 ] || command -v sudo >/dev/null || fail "mounting test disks needs root: run as root or install sudo"
go mod download
