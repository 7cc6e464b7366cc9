"""Installing a harness's pinned adapter in Farhand's own folder."""

import json
import os
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from farhand.runner import catalog, node
from farhand.runner.profiles.packaged import Packaged
from farhand_bus import disk, gate
from farhand_bus.errors import FarhandError
from farhand_bus.home import Home
from farhand_schemas.settings import Settings


def install(home: Home, name: str, *, fetch_node: Callable[[], bool], say: Callable[[str], None]) -> None:
    """`fetch_node` is asked only if there is no Node.js that is new enough."""
    if name not in catalog.PACKAGED:
        raise FarhandError(f"Farhand can install {', '.join(catalog.PACKAGED)}, but not {name}.")
    profile = catalog.PACKAGED[name](name, home, Settings())
    home.prepare().harnesses.mkdir(mode=0o700, exist_ok=True)
    with disk.locked(home.harnesses / "install.lock"):
        if not (runtime := node.find(home)):
            gate.require_network(home, "download anything")
            if not fetch_node():
                raise FarhandError(f"{profile.title} needs Node.js {node.MAJOR} or later. Install it and try again.")
            say(f"Downloading Node.js {node.VERSION}…")
            runtime = node.fetch(home)
        node.remember(home, runtime)
        if profile.is_unpacked():
            return say(f"{profile.title} is already installed.")
        gate.require_network(home, "download anything")
        say(f"Installing {profile.title}…")
        _unpack(profile, runtime)
    say(f"{profile.title} is installed.")


def _unpack(profile: Packaged, runtime: Path) -> None:
    path = os.pathsep.join([str(runtime.parent), *os.get_exec_path()])
    if not (npm := shutil.which("npm", path=path)):
        raise FarhandError("npm was not found beside Node.js. Install it and try again.")
    draft = profile.folder.with_suffix(".new")  # so that an install that is cut off never looks whole
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    try:
        (draft / "package.json").write_text(json.dumps(profile.manifest, indent=2))
        done = subprocess.run(
            [npm, "install", "--prefix", draft, "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"],
            env=os.environ | {"PATH": path},
            cwd=draft,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if done.returncode:
            raise FarhandError(f"npm could not install {profile.title}:\n{done.stderr.strip()[-800:]}")
        shutil.rmtree(profile.folder, ignore_errors=True)
        draft.rename(profile.folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
