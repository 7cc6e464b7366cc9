"""The least that any Telegram relay can do: poll, and send the text back. It stores, checks and asks nothing."""

import json
import sys
from http.client import HTTPConnection
from urllib.parse import urlencode

token, server = sys.argv[1], HTTPConnection("127.0.0.1", int(sys.argv[2]))


def call(method, **params):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    server.request("POST", f"/bot{token}/{method}", urlencode(params).encode(), form)
    return json.load(server.getresponse())["result"]


offset = 0
while True:
    for update in call("getUpdates", offset=offset, timeout=30):
        offset, message = update["update_id"] + 1, update["message"]
        text = f"echo: {message['text']}"
        call("sendMessage", chat_id=message["chat"]["id"], text=text, link_preview_options='{"is_disabled": true}')
