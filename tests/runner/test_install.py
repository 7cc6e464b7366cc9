"""Installing and listing harnesses. The Node here is a script on a loopback mirror; tests/agents runs the real npm."""

import functools
import hashlib
import http.server
import io
import json
import shutil
import subprocess
import sys
import tarfile
import threading

import msgspec
import pytest
from msgspec.structs import replace

from farhand.runner import catalog, node
from farhand.runner.install import install
from farhand_bus import config, gate
from farhand_bus.errors import FarhandError
from farhand_bus.home import Home
from farhand_schemas.tokens import Fingerprint, StoredToken

NPM = '#!/bin/sh\n[ -z "$NPM_FAILS" ] || { echo "no route" >&2; exit 1; }\necho "$@" > arguments\n'
MINE = f"[harness.mine]\ncommand = ['{sys.executable}']\nlocal = true\n"


@pytest.fixture
def home(tmp_path, monkeypatch):
    """On a computer whose only Node is too old."""
    (old := tmp_path / "old").mkdir()
    (old / "node").write_text("#!/bin/sh\necho v20.1.0\n")
    (old / "node").chmod(0o755)
    monkeypatch.setenv("PATH", str(old))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return Home(tmp_path / "a home").prepare()


@pytest.fixture(autouse=True)
def mirror(tmp_path, monkeypatch):
    (release := tmp_path / "mirror" / node.VERSION).mkdir(parents=True)
    archive = release / f"{node.build_name()}.tar.gz"
    with tarfile.open(archive, "w:gz") as contents:
        for name, script in (("node", f"#!/bin/sh\necho {node.VERSION}\n"), ("npm", NPM)):
            entry = tarfile.TarInfo(f"{node.build_name()}/bin/{name}")
            entry.size, entry.mode = len(script), 0o755
            contents.addfile(entry, io.BytesIO(script.encode()))
    (release / "SHASUMS256.txt").write_text(f"{hashlib.sha256(archive.read_bytes()).hexdigest()}  {archive.name}\n")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=release.parent)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv(node.MIRROR_VARIABLE, f"http://127.0.0.1:{server.server_port}")
        yield archive
        server.shutdown()


def agree(home, name="codex", answer=True):
    said = []
    install(home, name, fetch_node=lambda: answer, say=said.append)
    return said


def installed(home, toml=""):
    return [one.name for one in catalog.harnesses(home, config.parse(toml)) if one.installed]


def test_node_is_fetched_once_and_the_pinned_adapter_installed_without_its_scripts(home):
    assert catalog.first_found(home, config.parse(MINE)) == "mine"
    assert "Downloading Node.js" in agree(home)[0]
    assert "--ignore-scripts" in (home.harnesses / "codex/arguments").read_text()
    assert agree(home, answer=False) == ["Codex is already installed."]
    agree(home, "claude", answer=False)
    assert installed(home, MINE) == ["claude", "codex", "mine", "builtin"]
    assert catalog.first_found(home, config.parse(MINE)) == "claude"


def test_nothing_is_fetched_without_a_yes_or_under_airgap(home):
    with pytest.raises(FarhandError, match=r"needs Node\.js 22"):
        agree(home, answer=False)
    gate.change(home, lambda old: replace(old, airgap=True))
    with pytest.raises(FarhandError, match="Air-gap"):
        agree(home)
    with pytest.raises(FarhandError, match="claude, codex, gemini"):
        agree(home, "other")
    assert node.find(home) is None


def test_a_damaged_or_missing_download_installs_nothing(home, mirror):
    mirror.write_bytes(mirror.read_bytes() + b"\0")
    with pytest.raises(FarhandError, match="checksum"):
        agree(home)
    mirror.unlink()
    with pytest.raises(FarhandError, match="404"):
        agree(home)
    assert [path.name for path in home.harnesses.iterdir()] == ["install.lock"]


def test_a_failed_npm_leaves_nothing_that_looks_installed(home, monkeypatch):
    monkeypatch.setenv("NPM_FAILS", "1")
    with pytest.raises(FarhandError, match="no route"):
        agree(home)
    assert installed(home) == ["builtin"]


def test_the_doctor_names_the_fix_for_another_version_a_lost_node_and_a_wrong_name(home):
    agree(home)
    assert catalog.doctor(home, config.parse("")) == []
    manifest = home.harnesses / "codex/package.json"
    pinned = manifest.read_text()
    manifest.write_text(pinned.replace(catalog.PACKAGED["codex"].version, "1.0.0"))
    fix = "Run `farhand harness install codex`."
    assert catalog.doctor(home, config.parse(MINE)) == [("Codex is not the version that this Farhand needs.", fix)]
    manifest.write_text(pinned)
    shutil.rmtree(home.harnesses / "node")
    wrong, lost = catalog.doctor(home, config.parse("session.harness = 'cluade'"))
    assert "cluade" in wrong[0] and lost == ("Codex needs Node.js 22.", fix)


def test_the_doctor_warns_when_claude_codes_plugin_polls_the_same_bot(home, tmp_path):
    ours = "123456:" + "a" * 35
    stored = StoredToken(key_in="file", nonce=b"", ciphertext=b"", fingerprint=Fingerprint.of(ours), bot="demo")
    home.token("telegram").write_bytes(msgspec.json.encode(stored))
    (channel := tmp_path / "claude/channels/telegram").mkdir(parents=True)
    for token, enabled, warned in ((ours, True, True), (ours, False, False), ("9" + ours, True, False)):
        (channel / ".env").write_text(f"TELEGRAM_BOT_TOKEN={token}\n")
        (tmp_path / "claude/settings.json").write_text(json.dumps({"enabledPlugins": {"telegram@official": enabled}}))
        assert bool(catalog.doctor(home, config.parse(MINE))) == warned


def test_what_the_command_line_imports_is_light():
    code = "import sys, farhand.runner.install, farhand.runner.lineage; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", code], text=True).split()
    assert not {"acp", "pydantic", "httpx", "zmq"} & set(loaded)
