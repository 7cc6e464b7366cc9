"""supervisord, hosted in this process: it spawns, reaps, stops and rotates logs, and we say when."""

import os
import shlex
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from supervisor import loggers
from supervisor.medusa.asyncore_25 import ExitNow
from supervisor.options import ProcessConfig, ProcessGroupConfig, ServerOptions
from supervisor.states import ProcessStates, SupervisorStates
from supervisor.supervisord import Supervisor

from farhand_bus.home import Home

LOG_BYTES = 2 << 20
LOG_BACKUPS = 3
STOP_SECONDS = 2


class Supervision:
    def __init__(self, home: Home, modules: dict[str, str]) -> None:
        self._options = options = ServerOptions()
        options.loglevel = loggers.LevelsByName.INFO
        options.logfile = str(home.logs / "up.log")
        options.logfile_maxbytes, options.logfile_backups = LOG_BYTES, LOG_BACKUPS
        options.nodaemon, options.silent, options.test = True, True, False
        options.minfds = 3  # Python closes its own descriptors on exec
        options.strip_ansi, options.serverurl = False, None
        options.mood = SupervisorStates.RUNNING
        options.make_logger()
        self.log: Callable[[str], None] = options.logger.warn
        programs = [self._program(home, name, module) for name, module in modules.items()]
        self._supervisor = Supervisor(options)
        self._supervisor.add_process_group(ProcessGroupConfig(options, "farhand", 1, programs))
        self._processes: dict[str, Any] = self._supervisor.process_groups["farhand"].processes

    def _program(self, home: Home, name: str, module: str) -> Any:
        return ProcessConfig(
            self._options,
            **dict.fromkeys(ProcessConfig.req_param_names)
            | {
                "name": name,
                # -P keeps the working folder, which may be anyone's project, off the import path.
                "command": shlex.join([sys.executable, "-P", "-m", module]),
                "directory": "/",
                "priority": 1,
                "startsecs": 0,
                "startretries": 0,
                "exitcodes": [0],
                "redirect_stderr": True,
                "stdout_logfile": str(home.logs / f"{name}.log"),
                "stdout_logfile_maxbytes": LOG_BYTES,
                "stdout_logfile_backups": LOG_BACKUPS,
                "stopsignal": signal.SIGTERM,
                "stopwaitsecs": STOP_SECONDS,
                "killasgroup": True,
            },
        )

    def spawn(self, name: str) -> int | None:
        pid: int | None = self._processes[name].spawn()
        if pid is None and self._processes[name].state == ProcessStates.BACKOFF:
            self._processes[name].give_up()  # supervisord's word for "do not retry by yourself"
        return pid

    def stop(self, name: str) -> None:
        """SIGTERM, and SIGKILL if that is not enough."""
        if not self._processes[name].killing:
            self._processes[name].stop()

    def kill(self, name: str) -> None:
        with suppress(ProcessLookupError):
            if pid := self._processes[name].pid:
                os.kill(pid, signal.SIGKILL)

    @property
    def ending(self) -> bool:
        return bool(self._options.mood < SupervisorStates.RUNNING)

    def end(self) -> None:
        self._options.mood = SupervisorStates.SHUTDOWN

    def run(self, wake_on: int, step: Callable[[], float], exited: Callable[[int, int], None]) -> None:
        """Serve until a signal or `end`.

        `step` runs whenever anything happened or `wake_on` is readable, and returns the seconds until it is next due.
        `exited` gets a pid and its exit code, negative for a signal.
        """
        options, poller = self._options, self._options.poller
        poll, waitpid = poller.poll, options.waitpid
        signalled, wake = os.pipe()
        os.set_blocking(wake, False)

        def polling(tick: float) -> tuple[list[int], list[int]]:
            known = self._supervisor.get_process_map().keys()
            wait = min(tick, step())
            if known != self._supervisor.get_process_map().keys() or self.ending != self._supervisor.stopping:
                return [], []  # go round, so that supervisord sees the new pipes or the new mood
            for descriptor in (wake_on, signalled):
                poller.register_readable(descriptor)
            readable, writable = poll(max(wait, 0.001))
            if signalled in readable:
                os.read(signalled, 4096)
            return [descriptor for descriptor in readable if descriptor not in (wake_on, signalled)], writable

        def reaping() -> tuple[int | None, int | None]:
            pid, status = waitpid()
            if pid:
                exited(pid, os.waitstatus_to_exitcode(status))
            return pid, status

        def handling_signals() -> None:
            while options.signal_receiver._signals_recvd:  # supervisord would take one each second
                Supervisor.handle_signal(self._supervisor)

        poller.poll, options.waitpid, self._supervisor.handle_signal = polling, reaping, handling_signals
        options.setsignals()
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        with suppress(ExitNow):
            self._supervisor.runforever()
