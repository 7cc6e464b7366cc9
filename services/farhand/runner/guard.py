"""The parent of one agent. It ends the agent's whole tree when the agent exits, when told to, or when the runner dies.

It trusts only its lifeline, a socket from the runner. The first line is what to start. After that, each byte is an
order, and end-of-file means that the runner has gone. Standard input and output pass straight to the agent.
"""

import json
import os
import select
import signal
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from farhand.runner.tree import Tree

SUSPEND, RESUME, CLOSE = b"s", b"r", b"c"
GRACE_SECONDS = 0.5
_PR_SET_CHILD_SUBREAPER = 36


def main(lifeline: int) -> None:
    os.set_inheritable(lifeline, False)
    if sys.platform == "linux":  # orphans then come to us, however they detach
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signals, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)

    with open(lifeline, "rb", closefd=False) as lines:  # the runner sends nothing more until it has our reply
        wanted = json.loads(lines.readline() or sys.exit())
    try:
        os.chdir(wanted["folder"])
        agent = os.posix_spawn(
            wanted["command"][0],
            wanted["command"],
            wanted["env"],
            setpgroup=0,  # so that an agent which signals its own group does not hit its guard
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),
        )
    except OSError as error:
        sys.exit(f"Cannot start the agent: {error}")
    os.chdir("/")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    try:
        os.write(lifeline, b"%d\n" % agent)
        watch(lifeline, signals, agent, wanted["mark"])
    finally:
        family(wanted["mark"]).kill()
        reap()


def watch(lifeline: int, signals: int, agent: int, mark: str) -> None:
    suspended = False
    while agent not in reap():
        if signals in select.select([lifeline, signals], [], [])[0]:
            if set(os.read(signals, 512)) - {signal.SIGCHLD}:
                return
            continue
        order = os.read(lifeline, 1)
        if order == SUSPEND:
            suspended = True
            family(mark).freeze()
        elif order == RESUME:
            suspended = False
            family(mark).thaw()
        else:
            if order == CLOSE and not suspended:
                family(mark).terminate(GRACE_SECONDS)
            return


def family(mark: str) -> "Tree":
    # Imported late: a guard spends most of its life only waiting, and is on the way to the first answer.
    from farhand.runner.tree import Tree
    from farhand_bus.processes import Identity

    return Tree([Identity.of(os.getpid())], mark)


def reap() -> list[int]:
    ended = []
    try:
        while pid := os.waitpid(-1, os.WNOHANG)[0]:
            ended.append(pid)
    except ChildProcessError:
        pass
    return ended


if __name__ == "__main__":
    main(int(sys.argv[1]))
    os._exit(0)
