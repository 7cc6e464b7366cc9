"""Programs whose job is to reach another computer."""

import re
from collections.abc import Callable

from farhand.bridge.risk import findings
from farhand.bridge.risk.call import Call, Options, names

_CURL_WRITES = "-o -D -c --output --output-dir --dump-header --cookie-jar --trace --trace-ascii --stderr --etag-save"
_CURL_VALUED = "-H -d -X -u -A -e -F -T -b -m -w -x -K --header --data --data-raw --data-binary --request --user --json"
_WGET_WRITES = "-O -P -o -a --output-document --directory-prefix --output-file --append-output --save-cookies"
_SSH_VALUED = "-i -p -l -o -F -J -L -R -D -b -c -E -e -m -S -W"
_REMOTE = re.compile(r"[^/]*:")


def _reaches_out(call: Call) -> None:
    call.found.network = True


def _curl(call: Call) -> None:
    _reaches_out(call)
    options = Options(call.args, f"{_CURL_WRITES} {_CURL_VALUED}")
    call.writes(*(path for path in options.values(_CURL_WRITES) if path != "-"), replaces=True)
    if options.has("-O --remote-name-all") and not options.has("--output-dir"):
        call.writes(".")
    if any(method.upper() == "DELETE" for method in options.values("-X --request")):
        call.harms(findings.REMOVES)
    if options.has("-K --config"):
        call.harms(findings.UNKNOWN_TARGET)


def _wget(call: Call) -> None:
    _reaches_out(call)
    options = Options(call.args, f"{_WGET_WRITES} -e -U -t -T --header")
    call.writes(*(path for path in options.values(_WGET_WRITES) if path != "-"), replaces=True)
    if not options.has("-O -P --output-document --directory-prefix --spider"):
        call.writes(".")
    if options.has("-e --execute --config --use-askpass"):
        call.harms(findings.UNKNOWN_TARGET)


def _ssh(call: Call) -> None:
    _reaches_out(call)
    call.harms(findings.ELSEWHERE)
    call.runs_script(" ".join(Options(call.args, _SSH_VALUED, in_front=True).operands[1:]))


def _transfer(call: Call) -> None:
    """scp and rsync."""
    _reaches_out(call)
    valued = "-e -f --rsh --exclude --include --filter" if call.name == "rsync" else "-i -P -o -F -J -S -c -l"
    options = Options(call.args, valued)
    if any(name.startswith(("--del", "--remove")) for name, _ in options.given):
        call.harms(findings.DELETES)
    if options.has("-e --rsh --rsync-path" if call.name == "rsync" else "-S -o -F") or options.uncertain:
        call.harms(findings.ELSEWHERE)
    for target in options.operands[1:][-1:]:
        if _REMOTE.match(target):
            call.harms(findings.OUTSIDE)
        else:
            call.writes(target, replaces=True)


def _socket(call: Call) -> None:
    _reaches_out(call)
    if Options(call.args).has("-e -c --exec --sh-exec") or call.name == "socat":
        call.harms(findings.ELSEWHERE)


RULES: dict[str, Callable[[Call], None]] = {
    **dict.fromkeys(names("ping dig host nslookup whois traceroute telnet http https xh aria2c nmap"), _reaches_out),
    **dict.fromkeys(names("mail sendmail lynx w3m ngrok cloudflared open xdg-open openssl"), _reaches_out),
    **dict.fromkeys(names("nc ncat netcat socat"), _socket),
    **dict.fromkeys(names("ssh mosh sftp ftp"), _ssh),
    "curl": _curl,
    "wget": _wget,
    "scp": _transfer,
    "rsync": _transfer,
}
