# shellcheck shell=bash
# What the scripts tell their user.

say() {
  printf '%s\n' "$*" >&2
}

fail() {
  say "error: $*"
  exit 1
}

# Runs a command and shows its output only if it fails.
quietly() {
  local log status=0
  # A file, since a server that the command starts would hold a pipe open.
  log=$(mktemp)
  "$@" >"$log" 2>&1 || status=$?
  ((status == 0)) || cat "$log" >&2
  rm "$log"
  ((status == 0)) || fail "this command failed: $*"
}
