# shellcheck shell=bash disable=SC2154
# A throwaway MariaDB server. Needs servers.sh.

# Starts the distribution's MariaDB, which it installs if it is missing.
start_system_mariadb() {
  local home=$server_directory/mariadb
  if ! mariadb_server_program >/dev/null || ! command -v mariadb-install-db >/dev/null; then
    install_debian_packages mariadb-server
  fi
  make_server_home "$home"
  # A starting server deletes the temporary tables in its tmpdir, also those of another server.
  quietly as_server_user mariadb-install-db --no-defaults --datadir="$home/data" --tmpdir="$home" \
    --auth-root-authentication-method=normal --skip-name-resolve
  stop_at_exit stop_mariadb "$home"
  if ! start_on_free_port try_mariadb_port "$home"; then
    cat "$home/log" >&2
    fail "MariaDB did not start"
  fi
  quietly load_mariadb_time_zones "$home"
  server_urls+=("jdbc:mariadb://127.0.0.1:$server_port/test?user=root&sslMode=disable")
  say "Started a MariaDB server on 127.0.0.1:$server_port"
}

# Without them the server knows offsets only, and no zone with daylight saving.
load_mariadb_time_zones() {
  [[ -d /usr/share/zoneinfo ]] || install_debian_packages tzdata
  mariadb-tzinfo-to-sql /usr/share/zoneinfo |
    mariadb --no-defaults --socket="$1/socket" --user=root mysql
}

mariadb_server_program() {
  PATH=$PATH:/usr/sbin command -v mariadbd
}

try_mariadb_port() {
  local home=$1 unsafe=()
  [[ $servers_sync == on ]] || unsafe=(--innodb-doublewrite=0 --debug-no-sync)
  as_server_user "$(mariadb_server_program)" --no-defaults --datadir="$home/data" \
    --tmpdir="$home" --bind-address=127.0.0.1 --port="$server_port" --skip-name-resolve \
    --socket="$home/socket" --pid-file="$home/pid" --character-set-server=utf8mb4 \
    --innodb-buffer-pool-size=512M --innodb-flush-log-at-trx-commit=0 \
    "${unsafe[@]}" >"$home/log" 2>&1 </dev/null &
  local starter=$!
  until grep -qs 'ready for connections' "$home/log"; do
    kill -0 "$starter" 2>/dev/null || return 1
    sleep 0.2
  done
}

# Signals the process whose id the server has written, and no other. Its data is thrown away.
stop_mariadb() {
  [[ ! -s $1/pid ]] || kill -KILL "$(<"$1/pid")"
}
