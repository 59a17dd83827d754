#!/usr/bin/env bash
# The seven services on the servers of servers.sh, until Ctrl-C:  stack.sh [SITE.yaml ...]
# Without a site file, a simulated longwall is published. Logs go to .servers/. The servers and their data stay.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
firedamp=$root/.venv/bin/firedamp servers=$root/infra/servers.sh work=$root/.servers
services=(reporting-api ingest) # these two have the first ports
for name in $("$root/.venv/bin/python" -c 'from firedamp_cli.services import SERVICES; print(*SERVICES)'); do
  [[ " ${services[*]} " == *" $name "* ]] || services+=("$name")
done
first_port=${FIREDAMP_PORT:-8000}

"$servers" install
"$servers" start
mkdir -p "$work"
set -a
eval "$("$servers" env)"
FIREDAMP_ADMIN_TOKEN=${FIREDAMP_ADMIN_TOKEN:-$(openssl rand -hex 16)}
FIREDAMP_SPOOL_DIR=$work/spool
set +a
[[ -s $work/secret.key ]] || (umask 077 && openssl rand -hex 32 >"$work/secret.key")
secret_key=${FIREDAMP_SECRET_KEY:-$(<"$work/secret.key")}
unset FIREDAMP_SECRET_KEY

if (($# == 0)); then
  [[ -e $work/mine.yaml ]] || "$firedamp" simulate --days 2 --seed 1 --out "$work/mine.csv"
  set -- "$work/mine.yaml"
fi
"$firedamp" migrate
"$firedamp" sites publish "$@" --reason "Given to stack.sh"

deadline=$((SECONDS + 120))
trap 'kill $(jobs -p) 2>/dev/null; wait' EXIT
for n in "${!services[@]}"; do
  key=
  [[ ${services[n]} != @(reporting-api|alert-grader) ]] || key=$secret_key
  FIREDAMP_SECRET_KEY=$key "$firedamp" serve "${services[n]}" --port $((first_port + n)) 2>"$work/${services[n]}.log" &
  pids[n]=$!
done
for n in "${!services[@]}"; do
  url=http://127.0.0.1:$((first_port + n))
  until curl --silent --fail --max-time 5 --output /dev/null "$url/readyz"; do
    if ! kill -0 "${pids[n]}" 2>/dev/null || ((SECONDS > deadline)); then
      tail -n 20 "$work/${services[n]}.log" >&2
      exit 1
    fi
    sleep 1
  done
  printf '%-20s %s\n' "${services[n]}" "$url"
done

cat <<END

For other commands:
$("$servers" env | sed 's/^/  export /')
  export FIREDAMP_ADMIN_TOKEN=$FIREDAMP_ADMIN_TOKEN FIREDAMP_URL=http://127.0.0.1:$((first_port + 1))
To sign in to the console, which is the reporting API's address:
  $firedamp users add me --role administrator --reason "First user"
To send the simulated longwall's readings, if you gave no site file:
  $firedamp replay $work/mine.csv --site $work/mine.yaml --speed 1 --to-now
Ctrl-C stops the services, and 'infra/servers.sh stop' the servers.
END
wait -n
echo "A service has ended. Its log is in $work." >&2
exit 1
