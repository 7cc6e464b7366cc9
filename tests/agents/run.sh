#!/bin/sh
# Run the tests of the real agents with a scrubbed environment, where nothing but loopback can be reached.
# Arguments go to pytest. Needs unshare, setpriv and ip, so Linux only.
set -eu

root="$(cd "$(dirname "$0")/../.." && pwd)"
cd "$root"

# Not under /tmp, where Codex refuses to set itself up.
scratch="$(mktemp -d /var/tmp/farhand-agents.XXXXXX)"
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/home"

# Any other user keeps their own id, since the agents name folders in /tmp after it, and has rights only to raise lo.
user="" drop=""
[ "$(id -u)" = 0 ] || user="--map-current-user --keep-caps" drop="setpriv --ambient-caps=-all --inh-caps=-all"
[ $# -gt 0 ] || set -- -n 2 tests/agents

env -i PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin HOME="$scratch/home" LANG=C.UTF-8 \
    unshare --net $user sh -c 'ip link set lo up && exec "$@"' sh $drop \
    "${PYTHON:-$root/.venv/bin/python}" -m pytest -o addopts=--import-mode=importlib -p no:cacheprovider \
    --basetemp "$scratch/tests" "$@"
