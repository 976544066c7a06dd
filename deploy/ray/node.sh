#!/bin/sh
# Runs a Ray node until it is stopped. The options go to `ray start`:
#   node.sh --head --node-ip-address THIS_MACHINE
#   node.sh --address HEAD:6379 --node-ip-address THIS_MACHINE
set -eu

# Whoever can reach a Ray node can run any code on it.
export RAY_AUTH_MODE=token RAY_AUTH_TOKEN="${RAY_AUTH_TOKEN:?set it to the same secret on every node}"

# With its usage statistics off, a head still reports that they are off, unless there is nowhere to report to.
export RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=
# It also asks the clouds' metadata services where it runs, unless its home folder has this file.
export HOME="${RAY_TMPDIR:-$HOME}/flawline-ray"
mkdir -p "$HOME"
echo '{}' >"$HOME/ray_bootstrap_config.yaml"

case " $* " in *" --head "*) set -- "$@" --include-dashboard=false ;; esac
exec ray start --block --disable-usage-stats "$@"
