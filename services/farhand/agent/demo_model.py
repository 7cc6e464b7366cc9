"""The demo's model: a fixed script behind the OpenAI-compatible API. The agent, its cards and its tools are real."""

import json
import shlex
import shutil
import sys
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

NAME = "scripted-demo"

_LABEL = "I am a scripted demo, not a real model."


def serve() -> ThreadingHTTPServer:
    """A server on a free loopback port. The caller runs `serve_forever`."""
    return ThreadingHTTPServer(("127.0.0.1", 0), _Handler)


def _next_move(request: dict[str, Any]) -> dict[str, Any]:
    messages = request["messages"]
    if not request.get("tools"):
        return {"content": "The scripted demo has been writing and running hello.py."}
    if all(tool["function"]["name"] != "write" for tool in request["tools"]):
        return {"content": f"{_LABEL} My plan is to write hello.py and run it. In Plan mode nothing was changed."}
    asked = max(index for index, message in enumerate(messages) if message["role"] == "user")
    results = [message["content"] for message in messages[asked:] if message["role"] == "tool"]
    if not results:
        # The mark differs each time, so that every request has a change to show.
        return _call("write", path="hello.py", content=f'print("Hello from Farhand!")  # {uuid.uuid4().hex[:6]}\n')
    last = results[-1]
    if last.startswith("Error: The user denied"):
        outcome = "nothing was changed" if len(results) == 1 else "hello.py was written but not run"
        return {"content": f"{_LABEL} You denied that, so {outcome}."}
    if last.startswith("Error:"):
        return {"content": f"{_LABEL} That step failed:\n\n```\n{last.strip()}\n```"}
    if len(results) == 1:
        python = "python3" if shutil.which("python3") else shlex.quote(sys.executable)
        return _call("shell", command=f"{python} hello.py")
    return {"content": f"{_LABEL} I wrote hello.py and ran it. It printed:\n\n```\n{last.strip()}\n```"}


def _call(name: str, **arguments: str) -> dict[str, Any]:
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"tool_calls": [{"index": 0, "id": uuid.uuid4().hex[:9], "type": "function", "function": function}]}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path != "/v1/models":
            self.send_error(404)
            return
        self._send("application/json", json.dumps({"data": [{"id": NAME, "context_length": 131072}]}))

    def do_POST(self) -> None:
        if self.path != "/v1/chat/completions":
            self.send_error(404)
            return
        delta = _next_move(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if "tool_calls" in delta else "stop"}
        self._send("text/event-stream", f"data: {json.dumps({'choices': [choice]})}\n\ndata: [DONE]\n\n")

    def log_message(self, format: str, *args: Any) -> None:
        """The demo's terminal is for the conversation."""

    def _send(self, content_type: str, body: str) -> None:
        self.send_response(200)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())
