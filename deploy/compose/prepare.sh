#!/bin/sh
# Makes random passwords and the first tokens. What is there already stays.
set -eu
cd "$(dirname "$0")/../.."
secrets=deploy/compose/secrets
umask 077
mkdir -p "$secrets"

for name in POSTGRES_PASSWORD GRAFANA_PASSWORD; do
    grep -qs "^$name=" .env || printf '\n%s=%s\n' "$name" "$(od -An -N20 -tx1 /dev/urandom | tr -d ' \n')" >>.env
done

token() {  # SERVICE NAME ROLE FILE
    [ -s "$secrets/$4" ] ||
        docker compose run --rm -T "$1" token create "$2" --role "$3" --config "/etc/flawline/$1.toml" >"$secrets/$4"
}
touch "$secrets/prometheus-token"
chmod 644 "$secrets/prometheus-token"  # Prometheus reads it as another user; the folder keeps everyone else out.
docker compose build station
token station prometheus viewer prometheus-token
token station admin engineer station-token
token plant admin engineer plant-token
echo "The passwords are in .env, and the tokens in $secrets. Now: docker compose up -d"
