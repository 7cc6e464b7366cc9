"""Finding a Node.js that is new enough, and fetching the official build when there is none."""

import os
import platform
import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from farhand_bus import disk, gate
from farhand_bus.errors import FarhandError
from farhand_bus.home import Home

MAJOR = 22
VERSION = "v22.22.3"
MIRROR_VARIABLE = "NODEJS_ORG_MIRROR"
_OFFICIAL = "https://nodejs.org/dist"
_MACHINES = {"x86_64": "x64", "aarch64": "arm64", "arm64": "arm64"}


def find(home: Home) -> Path | None:
    """Farhand's own, else the one that the adapters were installed with, else the first good one on PATH."""
    places = [home.harnesses / "node" / "bin", home.harnesses / "bin", *os.get_exec_path()]
    for place in (place for place in map(str, places) if os.path.isabs(place)):
        if (found := shutil.which("node", path=place)) and _major(found, disk.stamp(Path(found))) >= MAJOR:
            return Path(found).resolve()
    return None


def remember(home: Home, node: Path) -> None:
    """A service's PATH often lacks what a terminal's has."""
    link = home.harnesses / "bin" / "node"
    link.parent.mkdir(exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(node)


@cache
def _major(node: str, stamp: object) -> int:
    try:
        said = subprocess.run([node, "--version"], capture_output=True, text=True, timeout=5).stdout
    except (OSError, subprocess.TimeoutExpired):
        return 0
    return int(found[1]) if (found := re.match(r"v(\d+)\.", said)) else 0


def build_name() -> str:
    machine = _MACHINES.get(platform.machine())
    if not machine or sys.platform not in ("linux", "darwin"):
        raise FarhandError(f"Farhand cannot fetch Node.js for this computer. Install Node.js {MAJOR} yourself.")
    return f"node-{VERSION}-{sys.platform}-{machine}"


def fetch(home: Home) -> Path:
    import hashlib
    import tarfile
    import tempfile

    import httpx

    name = build_name()
    release = f"{os.environ.get(MIRROR_VARIABLE, _OFFICIAL).rstrip('/')}/{VERSION}"
    with tempfile.TemporaryDirectory(dir=home.harnesses) as work, open(Path(work, "archive"), "w+b") as archive:
        try:
            with httpx.Client(follow_redirects=True, timeout=30) as client:
                sums = client.get(f"{release}/SHASUMS256.txt").raise_for_status().text
                with client.stream("GET", f"{release}/{name}.tar.gz") as download:
                    for piece in download.raise_for_status().iter_bytes():
                        gate.require_network(home, "download anything")
                        archive.write(piece)
        except httpx.HTTPError as error:
            reason = str(error).partition("\n")[0]
            raise FarhandError(f"Node.js could not be downloaded ({reason}). Try again later.") from None
        archive.seek(0)
        if [hashlib.file_digest(archive, "sha256").hexdigest(), f"{name}.tar.gz"] not in map(
            str.split, sums.splitlines()
        ):
            raise FarhandError("The Node.js download does not match its checksum, and was thrown away. Try again.")
        archive.seek(0)
        with tarfile.open(fileobj=archive) as contents:
            contents.extraction_filter = getattr(tarfile, "data_filter", None)  # Python 3.11.4 and later
            contents.extractall(work)
        shutil.rmtree(home.harnesses / "node", ignore_errors=True)
        Path(work, name).rename(home.harnesses / "node")
    if not (node := find(home)):
        raise FarhandError(f"The official Node.js does not run on this computer. Install Node.js {MAJOR} yourself.")
    return node
