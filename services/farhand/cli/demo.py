"""The real group and the built-in agent, in a scratch home and project, on a scripted model."""

import shutil
import threading
from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

from farhand.agent import demo_model
from farhand.cli import chat, group
from farhand.cli.terminal import say
from farhand.desk import projects, settings
from farhand_bus.home import Home

INTRODUCTION = """\
Farhand demo. The services, the agent and its tools are real. The model is a SCRIPT, not an AI:
whatever you ask, it offers to write hello.py and run it. It all happens in a scratch folder,
which is removed when you leave. Answer each card with yes or no.
"""


def demo(_: Home, __: Namespace) -> None:
    say(INTRODUCTION)
    model = demo_model.serve()
    threading.Thread(target=model.serve_forever, daemon=True).start()
    with TemporaryDirectory(prefix="farhand-demo-") as scratch:
        home, project = Home(Path(scratch, "home")).prepare(), Path(scratch, "demo")
        project.mkdir()
        projects.add(home, str(project))
        settings.put(home, ["session", "harness"], "builtin")
        settings.put(home, ["builtin", "base_url"], f"http://127.0.0.1:{model.server_port}/v1")
        settings.put(home, ["builtin", "model"], "scripted-demo")
        with group.running(home):
            chat.converse(home, opening="Write a small program that says hello, and run it.")
        shutil.rmtree(home.runtime)
    say("That was the demo. `farhand setup` connects a chat app and a real agent.")
