"""The Slack app that Farhand needs, as a manifest from which Slack makes it."""

import json
from typing import Any
from urllib.parse import quote

COMMAND = "/farhand"
COLOUR = "#0a6b5e"
"""Darker than the accent, since Slack refuses a background on which white text is hard to read."""
SCOPES = {
    "app_mentions:read": "hear that it is mentioned",
    "chat:write": "post and edit its messages",
    "commands": f"take {COMMAND}",
    "files:read": "fetch the files that you send",
    "files:write": "send files",
    "im:history": "read your messages",
    "im:write": "find your direct chat",
    "users:read": "name whoever asks to pair",
}
"""What each lets the bot do."""
EVENTS = ("app_home_opened", "app_mention", "app_uninstalled", "message.im", "tokens_revoked")
_LONGEST_NAME, _LONGEST_HINT = 35, 1000


def manifest(name: str = "Farhand", hint: str = "") -> dict[str, Any]:
    """`hint` is shown beside the command as it is typed. Raises `ValueError` for a name that Slack would refuse."""
    name = name.strip()
    if not 0 < len(name) <= _LONGEST_NAME:
        raise ValueError(f"A Slack app's name has 1 to {_LONGEST_NAME} characters.")
    command = {
        "command": COMMAND,
        "description": "Give Farhand a command",
        "usage_hint": hint.strip()[:_LONGEST_HINT] or "help",
        "should_escape": True,  # so that a command's text is encoded as a message's is
    }
    return {
        "display_information": {
            "name": name,
            "description": "Drive the coding agents on your own computer.",
            "background_color": COLOUR,
        },
        "features": {
            "app_home": {
                "home_tab_enabled": True,
                "messages_tab_enabled": True,
                "messages_tab_read_only_enabled": False,
            },
            "bot_user": {"display_name": name, "always_online": True},
            "slash_commands": [command],
        },
        "oauth_config": {"scopes": {"bot": list(SCOPES)}},
        "settings": {
            "event_subscriptions": {"bot_events": list(EVENTS)},
            "interactivity": {"is_enabled": True},
            "org_deploy_enabled": False,
            "socket_mode_enabled": True,
            "token_rotation_enabled": False,
        },
    }


def create_link(manifest: dict[str, Any]) -> str:
    """Opens Slack's page for a new app, with the manifest filled in."""
    compact = json.dumps(manifest, separators=(",", ":"))
    return f"https://api.slack.com/apps?new_app=1&manifest_json={quote(compact, safe='')}"
