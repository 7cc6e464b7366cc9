"""What a Slack client shows for Block Kit, and what Slack refuses or would turn into a ping or a preview."""

import re
from dataclasses import dataclass, field

CONTAINERS = {"rich_text_section": None, "rich_text_quote": "quote", "rich_text_preformatted": "pre"}
INLINE_STYLES = ("bold", "italic", "strike", "code")
LINKABLE = re.compile(r"\w://|\w\.[a-z]{2,}\b")


class Refusal(Exception):
    def __init__(self, error, status=200, retry_after=None):
        self.error, self.status, self.retry_after = error, status, retry_after


class Violation(Refusal):
    def __init__(self, error, why=""):
        super().__init__(error)
        self.why = why


@dataclass
class Shown:
    text: str = ""
    styles: list = field(default_factory=list)
    links: list = field(default_factory=list)
    controls: list = field(default_factory=list)
    """(label, value, the element that holds it)"""

    @property
    def actions(self):
        return [(label, value) for label, value, _ in self.controls]


def units(text):
    return len(text.encode("utf-16-le")) // 2


def escape(text):
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def require(condition, why):
    if not condition:
        raise Violation("invalid_blocks", why)


def only(thing, *names):
    require(thing.keys() <= {"type", *names}, f"unknown fields in {sorted(thing)}")


def read_message(params, *, can_unfurl):
    """A post, an edit or a private reply."""
    shown, fallback = read_blocks(params.get("blocks") or [], 50), params.get("text", "")
    if not (fallback.strip() and shown.text.strip()):
        raise Violation("no_text", "a message needs blocks, and a text for its notification")
    if units(fallback) > 4000 or (can_unfurl is None and len(fallback.encode()) > 4000):
        raise Violation("msg_too_long")
    if re.search(r"[<>]|&(?!amp;|lt;|gt;)", fallback) or params.get("link_names") or params.get("parse") != "none":
        raise Violation("invalid_arguments", "the text could mention someone")
    if can_unfurl is not False and (shown.links or LINKABLE.search(fallback)):
        raise Violation("invalid_arguments", "an address could show a preview")
    if units(escape(shown.text)) > 13_000:
        raise Violation("msg_blocks_too_long")
    require("attachments" not in params and "markdown_text" not in params, "only blocks are shown here")
    return shown


def read_blocks(blocks, most):
    require(len(blocks) <= most, f"more than {most} blocks")
    shown, line_is_open = Shown(), False
    for block in blocks:
        only(block, "elements", "block_id")
        require(block["type"] in ("rich_text", "actions", "divider"), f"a {block['type']} block is not shown here")
        require(block["type"] == "divider" or block["elements"], "an empty block")
        if block["type"] == "actions":
            read_actions(block["elements"], shown)
        for container in block["elements"] if block["type"] == "rich_text" else ():
            shown.text += "\n" * line_is_open
            text = read_container(container, shown)
            shown.text += text
            # A section's last line break is the one that ends it. Any other container takes whole lines.
            line_is_open = container["type"] != "rich_text_section" or not text.endswith("\n")
    return shown


def read_container(container, shown):
    only(container, "elements", *["language"] * (container["type"] == "rich_text_preformatted"))
    require(container["type"] in CONTAINERS and container["elements"], f"a bad {container['type']}")
    whole, running, first = "", {}, len(shown.styles)
    for element in container["elements"]:
        require(element["type"] in ("text", "link"), f"a {element['type']} element could ping someone")
        only(element, "style", "text" if element["type"] == "text" else "url")
        text, style = element.get("text") or element.get("url"), element.get("style", {})
        require(text and style.keys() <= set(INLINE_STYLES), "an empty text or an unknown style")
        if element["type"] == "link":
            require(re.fullmatch(r"https?://\S+", text), "a link to no web address")
            shown.links.append(text)
        running = {name: index for name, index in running.items() if style.get(name)}
        for name in filter(style.get, INLINE_STYLES):
            if running.setdefault(name, len(shown.styles)) == len(shown.styles):
                shown.styles.append((name, ""))
            shown.styles[running[name]] = name, shown.styles[running[name]][1] + text
        whole += text
    if style := CONTAINERS[container["type"]]:
        shown.styles.insert(first, (style, whole))
    return whole


def read_actions(elements, shown):
    require(len(elements) <= 25, "more than 25 elements in a block")
    require(len({element["action_id"] for element in elements}) == len(elements), "an action_id is used twice")
    for element in elements:
        if element["type"] == "button":
            only(element, "action_id", "text", "value", "style")
            require(element.get("style", "primary") in ("primary", "danger"), "an unknown button style")
            choices, longest = [element], 2000
        else:
            only(element, "action_id", "placeholder", "options")
            require(element["type"] == "static_select" and 0 < len(element["options"]) <= 100, "a bad drop-down")
            choices, longest = element["options"], 150
        for choice in choices:
            label = choice["text"]
            require(label["type"] == "plain_text" and label.get("emoji") is False, "a label could be read as markup")
            require(0 < units(label["text"]) <= 75 and 0 < len(choice["value"]) <= longest, "a label or value's length")
            shown.controls.append((label["text"], choice["value"], element))
