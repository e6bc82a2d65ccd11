# shellcheck shell=bash disable=SC2154
# Throwaway PostgreSQL servers. Needs servers.sh.

readonly ZONKY_POSTGRESQL_VERSION=18.1.0

# start_system_postgresql [--with-standby]
# Starts the distribution's PostgreSQL, which it installs if it is missing.
start_system_postgresql() {
  local bin
  if ! bin=$(system_postgresql_bin); then
    install_debian_packages postgresql
    bin=$(system_postgresql_bin) || fail "found no PostgreSQL server after installing it"
  fi
  start_postgresql system "$bin" "$@"
}

# start_postgresql_18 [--with-standby]
start_postgresql_18() {
  local prefix=$server_directory/postgresql-18-binaries
  if ! fetch_conda_postgresql_18 "$prefix"; then
    rm -rf "$prefix"
    fetch_zonky_postgresql_18 "$prefix"
  fi
  if is_root; then
    chmod -R a+rX "$prefix"
  fi
  start_postgresql 18 "$prefix/bin" "$@"
}

# Prints the directory of the oldest installed server that the library supports.
system_postgresql_bin() {
  local bin
  for bin in /usr/lib/postgresql/{15,16,17,18}/bin "$(pg_config --bindir 2>/dev/null)"; do
    if [[ -x $bin/initdb && -x $bin/postgres ]]; then
      printf '%s\n' "$bin"
      return 0
    fi
  done
  return 1
}

fetch_conda_postgresql_18() {
  command -v micromamba >/dev/null &&
    micromamba create --yes --quiet --always-copy --prefix "$1" \
      --override-channels --channel conda-forge 'postgresql=18' >/dev/null 2>&1
}

fetch_zonky_postgresql_18() {
  local prefix=$1 platform
  case $(uname -sm) in
    'Linux x86_64') platform=linux-amd64 ;;
    'Linux aarch64') platform=linux-arm64v8 ;;
    *) fail "no PostgreSQL 18 for $(uname -sm): install micromamba" ;;
  esac
  command -v xz >/dev/null || install_debian_packages xz-utils
  mkdir "$prefix"
  quietly mvn --batch-mode --non-recursive \
    org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy -DoutputDirectory="$prefix" \
    -Dartifact="io.zonky.test.postgres:embedded-postgres-binaries-$platform:$ZONKY_POSTGRESQL_VERSION"
  (cd "$prefix" && jar -xf ./*.jar && tar --no-same-owner -xJf ./*.txz)
}

# start_postgresql NAME BIN_DIRECTORY [--with-standby]
start_postgresql() {
  local home=$server_directory/postgresql-$1 bin=$2 with_standby=${3:-}
  create_postgresql_home "$home" "$bin"
  quietly as_server_user "$bin/initdb" --pgdata "$home/data" --username postgres --auth trust \
    --encoding UTF8 --no-locale --no-sync
  cat >>"$home/data/postgresql.conf" <<EOF
listen_addresses = '127.0.0.1'
unix_socket_directories = ''
fsync = $servers_sync
full_page_writes = $servers_sync
wal_keep_size = 1GB
max_prepared_transactions = 8
EOF
  # For the tests of logical replication. A benchmark keeps the default, which logs less.
  if [[ $servers_sync == off ]]; then
    printf '%s\n' 'wal_level = logical' 'wal_retrieve_retry_interval = 100ms' \
      >>"$home/data/postgresql.conf"
  fi
  if [[ -z $with_standby ]]; then
    run_postgresql "$home" server
    return
  fi

  # A copy of a cluster that has never run is a valid base backup.
  local standby=$home-standby
  create_postgresql_home "$standby" "$bin"
  as_server_user cp -Rp "$home/data" "$standby/data"
  as_server_user touch "$standby/data/standby.signal"
  run_postgresql "$home" server
  echo "primary_conninfo = 'host=127.0.0.1 port=$server_port user=postgres'" \
    >>"$standby/data/postgresql.conf"
  run_postgresql "$standby" standby
}

create_postgresql_home() {
  make_server_home "$1"
  ln -s "$2" "$1/bin"
}

# run_postgresql HOME ROLE
run_postgresql() {
  local home=$1
  stop_at_exit stop_postgresql "$home"
  if ! start_on_free_port try_postgresql_port "$home"; then
    cat "$home/log" >&2
    fail "PostgreSQL did not start"
  fi
  server_urls+=("jdbc:postgresql://127.0.0.1:$server_port/postgres?user=postgres")
  say "Started a PostgreSQL $(<"$home/data/PG_VERSION") $2 on 127.0.0.1:$server_port"
}

try_postgresql_port() {
  as_server_user "$1/bin/pg_ctl" start --pgdata "$1/data" --log "$1/log" --wait \
    --options "-p $server_port" >/dev/null 2>&1
}

# pg_ctl signals the process whose id is in this data directory, and no other.
stop_postgresql() {
  [[ ! -e $1/data/postmaster.pid ]] ||
    as_server_user "$1/bin/pg_ctl" stop --pgdata "$1/data" --mode immediate --silent
}
