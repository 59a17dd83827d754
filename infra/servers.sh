#!/usr/bin/env bash
# Apache Kafka 4, TimescaleDB and Redis on loopback, without Docker. For development and tests: nothing has a password.
#
#   servers.sh install                 once; needs root on Debian, to build a Debian 13 tree with debootstrap
#   servers.sh installed               succeeds if that has been done
#   servers.sh start|stop|kill [NAME]  NAME is kafka, postgres or redis; all three without it
#   servers.sh env                     prints the settings with which Firedamp finds them
#   servers.sh folder                  prints where their data and logs are
#   servers.sh remove [NAME]           kills them and deletes their data
#   servers.sh PEER ARGUMENT...        runs a mine's opcua, modbus or sparkplug peer until its input ends; the first
#                                      time, installs it by npm. servers/PEER/server.cjs names the arguments
#
# FIREDAMP_SERVERS_PORT (default 19090) is the first of five ports, and names the set: two sets can run side by side.
# FIREDAMP_SERVERS_BROKERS=3, for a new set, adds kafka-2 and kafka-3, on the same ports of 127.0.0.2 and 127.0.0.3.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
cache=${FIREDAMP_SERVERS_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/firedamp/servers}
debian=$cache/debian
kafka_libs=$cache/kafka-$(cksum <"$here/servers/pom.xml" | cut -d' ' -f1)

base=${FIREDAMP_SERVERS_PORT:-19090}
postgres_port=$base redis_port=$((base + 1)) kafka_port=$((base + 2)) controller_port=$((base + 3)) secure_port=$((base + 4))
inside=/srv/firedamp-$base # the data, as PostgreSQL sees it from within the Debian tree
data=$debian$inside
broker_count=${FIREDAMP_SERVERS_BROKERS:-1}
all_brokers=(kafka kafka-2 kafka-3)
brokers=("${all_brokers[@]:0:broker_count}")

fail() {
  echo "$*" >&2
  exit 1
}

installed() { [[ -e $debian/installed && -e $kafka_libs/installed ]]; }

install() {
  installed && return
  [[ $EUID == 0 ]] && command -v apt-get >/dev/null || fail "Installing the servers needs root on Debian."
  echo "Installing Kafka, TimescaleDB and Redis in $cache (about 1 GB). Maven keeps its downloads in ~/.m2." >&2
  mkdir -p "$cache"
  exec 9>"$cache/lock" && flock 9
  export DEBIAN_FRONTEND=noninteractive
  local missing=()
  command -v debootstrap >/dev/null || missing+=(debootstrap)
  command -v mvn >/dev/null || missing+=(maven default-jre-headless)
  if ((${#missing[@]})); then
    echo "Installing on this system, with apt: ${missing[*]}." >&2
    apt-get update -qq
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
  fi
  if [[ ! -e $kafka_libs/installed ]]; then
    mvn -q -B -f "$here/servers/pom.xml" dependency:copy-dependencies -DoutputDirectory="$kafka_libs"
    touch "$kafka_libs/installed"
  fi
  if [[ ! -e $debian/installed ]]; then
    rm -rf --one-file-system "$debian"
    # Debian 13 is the first with TimescaleDB. In a mount namespace of its own, debootstrap leaves no mount behind.
    unshare -m debootstrap --variant=minbase trixie "$debian" >/dev/null
    printf '#!/bin/sh\nexit 101\n' >"$debian/usr/sbin/policy-rc.d" # no package may start its server
    chmod +x "$debian/usr/sbin/policy-rc.d"
    chmod 1777 "$debian/dev/shm"
    LC_ALL=C chroot "$debian" apt-get install -y -qq --no-install-recommends \
      postgresql-17 postgresql-17-timescaledb redis-server >/dev/null
    touch "$debian/installed"
  fi
}

run_peer() {
  local folder
  folder=$cache/$1-$(cksum <"$here/servers/$1/package.json" | cut -d' ' -f1)
  if [[ ! -e $folder/installed ]]; then
    command -v npm >/dev/null || fail "The $1 peer needs Node.js 20 or later, with npm."
    mkdir -p "$folder"
    cp "$here/servers/$1/package.json" "$folder"
    flock "$folder" npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund --silent >&2
    touch "$folder/installed"
  fi
  # The OPC UA server keeps its certificate under XDG_CONFIG_HOME.
  XDG_CONFIG_HOME=$folder NODE_PATH=$folder/node_modules exec node "$here/servers/$1/server.cjs" "${@:2}"
}

# A process id may have been given to another program since, so its start time is kept with it.
identity() { sed -nE 's/^([0-9]+) \(.*\) [^Z] ([^ ]+ ){18}([0-9]+) .*/\1 \3/p' "/proc/$1/stat" 2>/dev/null; }

running() {
  local known
  known=$(cat "$data/$1.pid" 2>/dev/null) && [[ -n $known && $(identity "${known% *}") == "$known" ]]
}

launch() {
  local name=$1
  shift
  setsid "$@" >>"$data/$name.log" 2>&1 </dev/null &
  identity $! >"$data/$name.pid"
}

start_postgres() {
  local as_postgres=(env LC_ALL=C.UTF-8 chroot --userspec=postgres:postgres "$debian") bin=/usr/lib/postgresql/17/bin
  if [[ ! -d $data/postgres ]]; then
    chroot "$debian" install -d -o postgres "$inside/postgres"
    "${as_postgres[@]}" $bin/initdb --no-sync --auth=trust --username=firedamp "$inside/postgres" >"$data/postgres.log"
  fi
  launch postgres "${as_postgres[@]}" $bin/postgres -D "$inside/postgres" -p "$postgres_port" -h 127.0.0.1 -k '' \
    -c shared_preload_libraries=timescaledb -c timescaledb.telemetry_level=off -c timescaledb.max_background_workers=0 \
    -c max_connections=300 -c shared_buffers=256MB
}

start_redis() {
  launch redis env LC_ALL=C chroot --userspec=redis:redis "$debian" \
    redis-server --bind 127.0.0.1 --port "$redis_port" --save '' --dir /tmp
}

node_of() { [[ $1 == kafka ]] && echo 1 || echo "${1#kafka-}"; }

start_kafka() {
  local java=(java -Xms64m -Xmx512m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -cp "$kafka_libs/*"
    -Dorg.slf4j.simpleLogger.defaultLogLevel=warn)
  local broker=$1 node voters
  if [[ ! -e $data/kafka.id ]]; then
    # The second listener, with TLS and SASL, is for testing those settings. Its certificate is kafka.crt.
    openssl req -x509 -newkey rsa:2048 -nodes -days 3650 -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1 \
      -keyout "$data/kafka.key" -out "$data/kafka.crt" 2>/dev/null
    cat "$data/kafka.key" "$data/kafka.crt" >"$data/kafka.pem"
    echo "A$(openssl rand -hex 10)A" >"$data/kafka.id"
  fi
  if [[ ! -e $data/$broker/meta.properties ]]; then
    node=$(node_of "$broker")
    voters=$(seq "$broker_count" | sed "s/.*/&@127.0.0.&:$controller_port/" | paste -sd,)
    export data broker node voters broker_count kafka_port controller_port secure_port
    perl -pe 's/\$\{(\w+)\}/$ENV{$1}/g' "$here/servers/kafka.properties" >"$data/$broker.properties"
    "${java[@]}" kafka.tools.StorageTool format --config "$data/$broker.properties" \
      --cluster-id "$(<"$data/kafka.id")" >"$data/$broker.log" 2>&1
  fi
  launch "$broker" "${java[@]}" kafka.Kafka "$data/$broker.properties"
}

answers() {
  case $1 in
    postgres) LC_ALL=C chroot "$debian" /usr/lib/postgresql/17/bin/pg_isready -q -h 127.0.0.1 -p "$postgres_port" -U firedamp -d postgres ;;
    redis) (: <"/dev/tcp/127.0.0.1/$redis_port") 2>/dev/null ;;
    kafka*) (: <"/dev/tcp/127.0.0.$(node_of "$1")/$kafka_port") 2>/dev/null ;;
  esac
}

start() {
  installed || fail "The servers are not installed. Run: sudo infra/servers.sh install"
  [[ $EUID == 0 ]] || fail "Starting the servers needs root, for chroot."
  mkdir -p "$data"
  for name; do
    if ! running "$name"; then
      ! answers "$name" || fail "Something else has the port for $name. Set FIREDAMP_SERVERS_PORT."
      "start_${name%-*}" "$name"
    fi
  done
  for name; do
    until answers "$name"; do
      running "$name" && ((SECONDS < 180)) || fail "$name did not start:$(tail -n 20 "$data/$name.log")"
      sleep 0.2
    done
  done
}

halt() {
  local signal=$1 pid
  shift
  for name; do
    running "$name" || continue
    read -r pid _ <"$data/$name.pid"
    # PostgreSQL would wait for its clients on SIGTERM, and leave its children behind on SIGKILL.
    case $name/$signal in
      postgres/TERM) kill -INT "$pid" ;;
      postgres/KILL) kill -QUIT "$pid" ;;
      *) kill "-$signal" "$pid" ;;
    esac
    while running "$name" || answers "$name"; do sleep 0.1; done # a killed JVM's threads outlive its first
  done
}

action=${1:-}
[[ ! -e $here/servers/$action/server.cjs ]] || run_peer "$@"
[[ $broker_count == [13] ]] || fail "FIREDAMP_SERVERS_BROKERS must be 1 or 3."
names=("${brokers[@]}" postgres redis)
if (($# > 1)); then
  [[ $2 != *" "* && " ${names[*]} " == *" $2 "* ]] || fail "There is no server called $2. Choose from: ${names[*]}."
  names=("$2")
fi
case $action in
  install) install ;;
  installed) installed ;;
  start) start "${names[@]}" ;;
  stop) halt TERM "${names[@]}" ;;
  kill) halt KILL "${names[@]}" ;;
  remove)
    if (($# > 1)); then
      halt KILL "$2"
      rm -rf "${data:?}/$2"
      [[ ${brokers[*]} != "$2" ]] || rm -f "$data/kafka.id" # without its only broker, it is another cluster
    else
      halt KILL "${all_brokers[@]}" postgres redis
      rm -rf "$data"
    fi
    ;;
  env)
    echo "FIREDAMP_DATABASE_URL=postgresql://firedamp@127.0.0.1:$postgres_port/postgres"
    echo "FIREDAMP_KAFKA_SERVERS=$(seq -s, -f "127.0.0.%g:$kafka_port" "$broker_count")"
    echo "FIREDAMP_REDIS_URL=redis://127.0.0.1:$redis_port"
    ;;
  folder) echo "$data" ;;
  *) fail "$(sed -n '2,14s/^# \?//p' "$0")" ;;
esac
