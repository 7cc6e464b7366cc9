"""What a git command does to the work in a repository."""

import os
import re
import shlex
from collections.abc import Callable

from farhand.bridge.risk import findings
from farhand.bridge.risk.call import Call, Options, names
from farhand.bridge.risk.findings import Harm
from farhand.bridge.risk.places import UNKNOWN

_UNKNOWN_COMMAND = Harm("run", "runs a git alias or extension")

_READS = names(
    """status log diff show blame annotate shortlog describe grep rev-parse rev-list ls-files ls-tree cat-file show-ref
    for-each-ref merge-base name-rev diff-tree diff-files diff-index check-ignore check-attr count-objects cherry
    range-diff show-branch whatchanged version var"""
)
_CHANGES = names(
    """add stage commit merge rebase cherry-pick revert am apply mv init stash branch tag switch checkout restore reset
    remote config worktree submodule bisect notes reflog gc fsck archive bundle format-patch clean rm help lfs subtree
    sparse-checkout update-index symbolic-ref hash-object write-tree commit-tree read-tree checkout-index
    merge-tree repack rerere verify-commit verify-tag difftool mergetool"""
)
_NETWORK = names("fetch pull clone ls-remote submodule lfs remote subtree")
_ALWAYS = {
    **dict.fromkeys(names("push send-pack http-push send-email"), findings.PUSHES),
    **dict.fromkeys(names("filter-branch filter-repo prune replace update-ref"), findings.DISCARDS),
    "maintenance": findings.OUTSIDE,
}
_DISCARDING_OPTIONS = {
    "reset": "--hard --merge --keep",
    "checkout": "-f -B -p -m --force --patch --merge --ours --theirs --pathspec-from-file",
    "switch": "-f -C --force --force-create --discard-changes",
    "branch": "-D -M -C -f --force",
    "tag": "-d -f --delete --force",
    "gc": "--prune",
    "read-tree": "-u --reset",
    "checkout-index": "-f --force",
    "mv": "-f --force",
    "apply": "-R --reverse",
    "submodule": "-f --force",
    "fetch": "-u --update-head-ok",
    **dict.fromkeys(names("merge rebase cherry-pick revert am"), "--abort --skip"),
}
_DISCARDING_OPERANDS = {
    "stash": names("drop clear"),
    "reflog": names("expire delete drop"),
    "worktree": names("remove prune"),
    "submodule": names("deinit"),
    "notes": names("remove prune"),
    "remote": names("remove rm"),
    "lfs": names("prune"),
}
_LISTING = {
    "branch": "-a -r -v -l --all --remotes --list --verbose --show-current --no-color --sort --format",
    "tag": "-l -n --list --sort --format",
    "remote": "-v --verbose",
    "reflog": "-n --oneline --all",
}
"""With no operand and only these options, they just list."""
_READING_OPERANDS = {
    "stash": names("list show"),
    "worktree": names("list"),
    "remote": names("get-url"),
    "reflog": names("show"),
    "config": names("get list"),
}
_COMMAND_OPTIONS = "--exec --upload-pack --receive-pack --extcmd --open-files-in-pager"
_COMMAND_LETTERS = {"rebase": "-x", "difftool": "-x", "clone": "-u", "grep": "-O"}
_VALUED = {
    **dict.fromkeys(names("commit tag merge stash notes"), "-m -F --message --file"),
    "checkout": "-b --orphan",
    "switch": "-c --create --orphan",
    "restore": "-s --source",
    "clone": "-b -c --branch --depth --config",
    "worktree": "-b -B",
    "config": "-f --file",
    "clean": "-e --exclude",
    "archive": "-o --output",
    "format-patch": "-o --output-directory",
    "grep": "-e -f",
}
_HARMLESS_SETTING = re.compile(
    r"(?:user|color|advice|log|status|init|i18n|column|format|pull|rebase)\..*|commit\.gpgsign|safe\.directory"
    r"|core\.(?:quotepath|autocrlf|filemode|abbrev|ignorecase)|diff\.(?:renames|noprefix|algorithm)|gc\.auto"
)
_SETTING_HOLDS_COMMAND = re.compile(
    r"core\.(?:pager|editor|sshcommand|fsmonitor)|sequence\.editor|diff\.external|pager\..*"
)


def judge(call: Call) -> None:
    front = Options(call.args, "-C -c --git-dir --work-tree --namespace --config-env", in_front=True)
    for folder in front.values("-C"):
        call.moves_to(folder)
    if any(name in ("--config-env", "--exec-path") for name, _ in front.given):
        call.harms(findings.REWIRES)
    aliases = {}
    for setting in front.values("-c"):
        key, _, value = setting.partition("=")
        if key.lower().startswith("alias."):
            aliases[key[6:].lower()] = value
        else:
            _setting(call, key.lower(), value)
    if not front.operands:
        call.only_reads = True
        return
    name, *args = front.operands
    if name.lower() in aliases and name not in _READS | _CHANGES | _NETWORK and name not in _ALWAYS:
        body, rest = aliases[name.lower()], shlex.join(args)
        call.runs_script(f"{body[1:]} {rest}" if body.startswith("!") else f"git {body} {rest}")
        return
    _subcommand(call, name, args)
    if not call.only_reads:
        call.writes(".", *front.values("--git-dir --work-tree"))
    if front.given or name in ("config", "bisect", "difftool", "mergetool"):
        call.prefix = 0


def _setting(call: Call, key: str, value: str) -> None:
    if _SETTING_HOLDS_COMMAND.fullmatch(key):
        call.runs_script(value)
    elif not _HARMLESS_SETTING.fullmatch(key):
        call.harms(findings.REWIRES)


def _subcommand(call: Call, name: str, args: list[str]) -> None:
    commands = f"{_COMMAND_OPTIONS} {_COMMAND_LETTERS.get(name, '')}"
    options = Options(args, f"{_VALUED.get(name, '')} {commands} --output")
    first = "".join(options.operands[:1])
    call.prefix = 2
    if name in _ALWAYS or (name in ("subtree", "lfs") and first == "push"):
        call.harms(_ALWAYS.get(name, findings.PUSHES))
    elif name not in _READS | _CHANGES | _NETWORK:
        call.harms(findings.COMPUTED if UNKNOWN in name else _UNKNOWN_COMMAND)
    elif options.has(_DISCARDING_OPTIONS.get(name, "")) or first in _DISCARDING_OPERANDS.get(name, ()):
        call.harms(findings.DISCARDS)
    elif options.uncertain and (name in _DISCARDING_OPTIONS or name in _DISCARDING_OPERANDS):
        call.harms(findings.COMPUTED)
    elif name in _PARTICULAR:
        _PARTICULAR[name](call, options)
    for command in options.values(commands):
        call.runs_script(command)
    call.writes(*options.values("--output --output-directory" + " -o" * (name in ("archive", "format-patch"))))
    call.only_reads = _only_reads(name, options) and not options.uncertain
    call.found.network |= name in _NETWORK and not call.only_reads
    if options.has("--no-index --untracked"):
        call.descends(".", *options.operands)


def _only_reads(name: str, options: Options) -> bool:
    if name in _READS:
        return not options.has("--ext-diff --help")
    if name == "config" and (options.has("-l --list --get-all --get-regexp") or _is_lookup(options)):
        return True
    if options.operands and options.operands[0] in _READING_OPERANDS.get(name, ()):
        return True
    listing = name in _LISTING and all(option in _LISTING[name].split() for option, _ in options.given)
    return listing and (not options.operands or options.has("-l --list"))


def _is_lookup(options: Options) -> bool:
    scopes = ("--global", "--local", "--system")
    return (
        len(options.operands) == 1 and "." in options.operands[0] and all(name in scopes for name, _ in options.given)
    )


def _checkout(call: Call, options: Options) -> None:
    """One operand is a branch, unless it could be a path: a file that was deleted is no longer there to see."""
    operands = options.operands
    if options.has("-b --orphan") and not options.after_dashes:
        return
    if options.after_dashes or len(operands) > 1 or any(_could_be_path(call, word) for word in operands):
        call.harms(findings.DISCARDS)


def _could_be_path(call: Call, word: str) -> bool:
    looks_like_one = re.search(r"\A[.:]|[*?\[]|/\Z|\.[A-Za-z]\w{1,5}\Z", word)
    return bool(looks_like_one) or any(path is None or os.path.lexists(path) for path in call.paths(word))


def _restore(call: Call, options: Options) -> None:
    if options.has("-W --worktree") or not options.has("-S --staged"):
        call.harms(findings.DISCARDS)


def _clean(call: Call, options: Options) -> None:
    if not options.has("-n --dry-run") or options.has("--no-dry-run"):
        call.harms(findings.DISCARDS)


def _rm(call: Call, options: Options) -> None:
    if not options.has("-n --cached --dry-run") or options.has("--no-cached --no-dry-run"):
        call.harms(findings.DELETES)


def _config(call: Call, options: Options) -> None:
    if _only_reads("config", options):
        return
    if options.has("--global --system"):
        call.harms(findings.OUTSIDE)
    call.writes(*options.values("-f --file"))
    key, *values = [word for word in options.operands if word != "set"] or [""]
    for value in values:
        _setting(call, key.lower(), value)


def _runs_rest(keyword: str) -> Callable[[Call, Options], None]:
    def rule(call: Call, options: Options) -> None:
        if keyword in options.operands[:1]:
            command = Options(call.args[call.args.index(keyword) + 1 :], in_front=True).operands
            call.runs_script(command[0] if len(command) == 1 else shlex.join(command))

    return rule


def _writes_operands(start: int, stop: int | None = None) -> Callable[[Call, Options], None]:
    def rule(call: Call, options: Options) -> None:
        call.writes(*options.operands[start:stop], *options.values("--separate-git-dir"))
        for setting in options.values("-c --config"):
            _setting(call, *setting.partition("=")[::2])

    return rule


def _fetch(call: Call, options: Options) -> None:
    forced = options.has("-f --force")
    if any(re.match(r"[^:]*:(?!refs/remotes/)", ref) and (forced or ref[0] == "+") for ref in options.operands[1:]):
        call.harms(findings.DISCARDS)


def _apply(call: Call, options: Options) -> None:
    if options.has("--unsafe-paths"):
        call.harms(findings.UNKNOWN_TARGET)


_PARTICULAR: dict[str, Callable[[Call, Options], None]] = {
    "checkout": _checkout,
    "restore": _restore,
    "clean": _clean,
    "rm": _rm,
    "config": _config,
    "apply": _apply,
    "fetch": _fetch,
    "pull": _fetch,
    "bisect": _runs_rest("run"),
    "submodule": _runs_rest("foreach"),
    "init": _writes_operands(0),
    "clone": _writes_operands(1),
    "worktree": _writes_operands(1, 3),
    "bundle": _writes_operands(1, 2),
}
