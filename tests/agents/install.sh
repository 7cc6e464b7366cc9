#!/bin/sh
# Install Node 22 and the three pinned agents under .agents/, through Farhand's own installer. Needs micromamba.
set -eu

root="$(cd "$(dirname "$0")/../.." && pwd)"
agents="$root/.agents"

[ -x "$agents/node/bin/node" ] || micromamba create -y -q -p "$agents/node" -c conda-forge nodejs=22

PATH="$agents/node/bin:$PATH" "${PYTHON:-$root/.venv/bin/python}" - "$agents/home" <<'END'
import sys
from pathlib import Path

from farhand.runner.catalog import PACKAGED
from farhand.runner.install import install
from farhand_bus.home import Home

for name in PACKAGED:
    install(Home(Path(sys.argv[1])), name, fetch_node=lambda: False, say=print)
END
