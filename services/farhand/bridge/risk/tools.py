"""Package managers, build tools and other programs that are told what to do by a subcommand."""

import os
import re
from collections.abc import Callable

from farhand.bridge.risk import findings
from farhand.bridge.risk.call import Call, Options, names
from farhand.bridge.risk.findings import Harm
from farhand.bridge.risk.places import UNKNOWN
from farhand.bridge.risk.wrappers import Wrapper, unwrap

_INSTALLING = "install uninstall reinstall add remove update upgrade"
_NODE = (
    f"{_INSTALLING} i in ins inst insta instal isntall it ci cit clean-install install-test a rm r un up link ln"
    " unlink prune dedupe rebuild"
)
_SYSTEM = f"{_INSTALLING} purge autoremove dist-upgrade full-upgrade build-dep erase del in rm refresh tap bundle"

_INSTALLS = {
    **dict.fromkeys(names("npm pnpm yarn bun corepack"), _NODE),
    **dict.fromkeys(names("apt apt-get aptitude dnf yum microdnf zypper apk brew port snap flatpak pkg"), _SYSTEM),
    **dict.fromkeys(names("conda mamba micromamba"), f"{_INSTALLING} create"),
    **dict.fromkeys(names("uv poetry pdm pipenv rye pixi hatch"), f"{_INSTALLING} sync"),
    **dict.fromkeys(names("bundle bundler cabal stack opam luarocks vcpkg conan nuget dotnet"), _INSTALLING),
    **dict.fromkeys(names("choco winget scoop nix asdf mise nvm fnm volta pyenv rbenv sdk rustup"), _INSTALLING),
    **dict.fromkeys(names("deno dart flutter pod swift helm playwright pre-commit mvn mvnw"), _INSTALLING),
    **dict.fromkeys(names("make gmake ninja just"), "install uninstall"),
    "gem": f"{_INSTALLING} i",
    "pip": "install uninstall",
    "pipx": f"{_INSTALLING} inject upgrade-all",
    "cargo": f"{_INSTALLING} binstall rm",
    "go": "install get",
    "composer": f"{_INSTALLING} require i u create-project",
    "mix": "deps.get deps.update archive.install",
    "ollama": "pull",
}
"""The subcommands with which each tool installs or removes packages."""
_INSTALLS_BY_OPTION = {
    "dpkg": "-i -r -P --install --remove --purge --unpack",
    "rpm": "-i -U -e -F --install --upgrade --erase",
    "nix-env": "-i -e -u --install --uninstall --upgrade",
    "cmake": "--install",
    "code": "--install-extension --uninstall-extension",
}
_REMOTE = names(
    "docker podman docker-compose kubectl helm gh glab aws gcloud gsutil az terraform tofu pulumi rclone fly flyctl"
    " vercel netlify heroku firebase wrangler twine ollama"
)
_LOCAL = names("systemctl service launchctl supervisorctl pm2 gradle gradlew rake task tox nox prisma hg svn jj")
_BY_SUBCOMMAND: dict[Harm, frozenset[str]] = {
    findings.REMOVES: names("rm rmi rb delete destroy prune purge drop dropdb flush reset db:drop db:reset unpublish"),
    findings.PUBLISHES: names("push publish upload deploy"),
}
_BY_TOOL: dict[str, tuple[Harm, frozenset[str]]] = {
    **dict.fromkeys(
        names("systemctl service launchctl supervisorctl pm2"),
        (findings.STOPS, names("start stop restart reload kill enable disable mask load unload reboot poweroff")),
    ),
    **dict.fromkeys(names("docker podman docker-compose"), (findings.STOPS, names("stop kill down restart"))),
    **dict.fromkeys(names("gh glab"), (findings.PUBLISHES, names("create merge sync"))),
    **dict.fromkeys(names("kubectl terraform tofu pulumi"), (findings.PUBLISHES, names("apply up replace scale"))),
    **dict.fromkeys(names("aws gsutil rclone"), (findings.PUBLISHES, names("sync mv move"))),
    **dict.fromkeys(names("hg svn jj"), (findings.DISCARDS, names("revert strip abandon restore"))),
}
_RUNS_PACKAGE = {
    **dict.fromkeys(names("npx pnpx bunx uvx nix-shell"), ""),
    "npm": "exec x create init",
    "pnpm": "dlx create",
    "yarn": "dlx create",
    "bun": "x create",
    "pipx": "run",
    "nix": "run shell develop",
}
_RUNS_COMMAND = {
    **dict.fromkeys(names("uv poetry pdm pipenv rye pixi hatch conda mamba micromamba"), "run"),
    **dict.fromkeys(names("bundle pnpm yarn mise asdf pyenv rbenv stack opam"), "exec"),
}
_FOLDER = "-C --prefix --cwd --dir --directory"
_VALUED = (
    f"{_FOLDER} -w -F -f -n -p -R --workspace --filter --file --name --project --python --with --extra --group"
    " --package --env-file --namespace --context --profile --region --manifest-path --repo --from"
)
_GROUPS = names("pip tool python self global env workspace workspaces pub package component toolchain profile plugin")
"""Subcommands that only lead to another."""
_MANY_TARGETS = names("make gmake mvn mvnw gradle gradlew rake")
_NETWORK = names("view info search audit outdated download fetch login whoami ping lock index")
_OUTPUT = "-o --output --out --outfile --out-file --outdir --outDir --out-dir --output-dir --target-dir --junitxml"
_REWRITERS = names("black isort ruff prettier eslint gofmt rustfmt clang-format autopep8 biome yq")
_REWRITING = "-w -i --write --fix --in-place"
TAKES_NO_COMMAND = names("pytest mypy pyright tsc jest vitest mocha flake8 pylint unittest man info help tldr whatis")


def any_tool(call: Call) -> None:
    """What holds for most programs, known or not."""
    options = Options(call.args, _OUTPUT)
    call.writes(*(path for path in options.values(_OUTPUT) if path != "-"))
    if call.name in _REWRITERS and (
        options.has(_REWRITING) or call.name in ("black", "isort") or "format" in call.args
    ):
        call.writes(*options.operands)
    elif call.name not in TAKES_NO_COMMAND | _REWRITERS and (harm := _harm_of(call.args[:1])):
        call.harms(harm)
    if options.has(_INSTALLS_BY_OPTION.get(call.name, "")) and "-q" not in dict(options.given):
        call.harms(findings.INSTALLS)
    if call.name == "pytest" and options.has("--basetemp"):  # it clears that folder first
        call.harms(findings.DELETES)
    call.prefix = 1


def _harm_of(subcommands: list[str]) -> Harm | None:
    if not {"install", "uninstall"}.isdisjoint(subcommands):
        return findings.INSTALLS
    return next((harm for harm, words in _BY_SUBCOMMAND.items() if not words.isdisjoint(subcommands)), None)


def _tool(call: Call) -> None:
    name, args = call.name, call.args
    front = Options([arg for arg in args if not arg.startswith("+")], _VALUED, in_front=True)
    subcommand, rest = "".join(front.operands[:1]), front.operands[1:]
    for folder in front.values(_FOLDER):
        call.moves_to(folder)
    if name in _RUNS_PACKAGE and (not _RUNS_PACKAGE[name] or subcommand in _RUNS_PACKAGE[name].split()):
        _package(call, rest if _RUNS_PACKAGE[name] else args, subcommand)
    elif (name, subcommand, *rest[:1]) == ("uv", "tool", "run"):
        _package(call, rest[1:], "")
    elif subcommand and subcommand == _RUNS_COMMAND.get(name):
        if Options(rest, _VALUED, in_front=True).has("--with-requirements --with-editable"):
            call.harms(findings.RUNS_PACKAGE)
        unwrap(
            call, ["python", *rest] if rest[:1] == ["-m"] else rest, Wrapper(_VALUED, folder="--directory", script="-c")
        )
    else:
        _subcommand(call, front, subcommand)


def _package(call: Call, words: list[str], subcommand: str) -> None:
    """`npx jest` downloads nothing when the project already has jest."""
    if subcommand == "init" and not Options(words).operands:
        call.writes(".")
        return
    program = "".join(words[:1])
    local = call.name in ("npx", "bunx") and re.fullmatch(r"\w[\w-]*", program)
    if not (local and all(path and os.path.exists(path) for path in call.paths(f"node_modules/.bin/{program}"))):
        call.harms(findings.RUNS_PACKAGE)
    unwrap(call, words, Wrapper(_VALUED, script="-c --call --run"))


def _subcommand(call: Call, front: Options, subcommand: str) -> None:
    name = call.name
    operands = Options(front.operands[: (*front.operands, "--").index("--")], _VALUED).operands
    leading = operands[: 3 if name in _REMOTE or subcommand in _GROUPS or name == "service" else 1]
    # An option that the table does not know may have taken the first operand as its value.
    if name in _MANY_TARGETS or any(option not in _VALUED.split() for option, _ in front.given):
        leading = operands
    if name in ("docker", "podman", "docker-compose", "kubectl") and not {"run", "exec"}.isdisjoint(leading):
        call.harms(findings.ELSEWHERE)
    elif any(word.startswith(UNKNOWN) for word in operands[:1]):
        call.harms(findings.COMPUTED)
    elif not set(leading).isdisjoint(_INSTALLS.get(name, "").split()) or _installs_unasked(call, operands):
        call.harms(findings.INSTALLS)
    elif name in _BY_TOOL and not _BY_TOOL[name][1].isdisjoint(leading):
        call.harms(_BY_TOOL[name][0])
    elif harm := _harm_of([word.partition("-")[0] if name == "aws" else word for word in leading]):
        call.harms(harm)
    options = Options(call.args, f"{_OUTPUT} -X --method")
    if name in ("deno", "bun", "make") and (
        subcommand == "eval" or options.has("--eval") or (front.has("-e -p") and name == "bun")
    ):
        call.harms(findings.INLINE_CODE)
    if "DELETE" in options.values("-X --method") or ("down" in leading and options.has("-v --volumes")):
        call.harms(findings.REMOVES)
    if subcommand == "config" and not {"set", "delete", "unset"}.isdisjoint(operands):
        call.harms(findings.OUTSIDE)
    if subcommand in ("new", "init", "venv"):
        call.writes(*(operands[1:] or ["."]))
    call.writes(*(path for path in options.values(_OUTPUT) if "/" in path))
    call.found.network |= name in _REMOTE or subcommand in _NETWORK
    # `npm run` alone would cover every script, and `make` every target.
    words = 2 if subcommand in ("run", "run-script", "task") and name not in ("cargo", "go", "dotnet") else 1
    words += subcommand in _GROUPS
    if len(call.args) >= words and not any(arg.startswith("-") for arg in call.args[:words]):
        call.prefix = 1 + words if name not in _MANY_TARGETS or len(operands) == 1 else 0


def _installs_unasked(call: Call, operands: list[str]) -> bool:
    if call.name in ("yarn", "bundle"):
        return not operands and not Options(call.args).has("-v -h --version --help")
    if operands[:2] == ["audit", "fix"]:
        return True
    if call.name == "go":
        return operands[:2] in (["mod", "download"], ["mod", "tidy"]) or "@" in "".join(operands[1:2])
    return call.name == "deno" and any(re.match("https?:|npm:|jsr:", word) for word in operands)


RULES: dict[str, Callable[[Call], None]] = dict.fromkeys({*_INSTALLS, *_RUNS_PACKAGE, *_REMOTE, *_LOCAL}, _tool)
