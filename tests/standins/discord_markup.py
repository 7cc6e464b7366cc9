"""What Discord's app makes of a message's Markdown: the first rule that matches is applied, from left to right."""

import re

RULES = [
    (name, re.compile(pattern))
    for name, pattern in (
        ("heading", r" *#{1,3}\s+([^\n]+)"),
        ("subtext", r" *-# +([^\n]+)"),
        ("list", r" *(?:[*-]|\d+\.) +([^\n]+)"),
        ("pre", r"(?is)```(?:[a-z0-9_+\-.#]+?\n)?\n*([^\n].*?)\n*```"),
        ("quote", r"( *>>> [\s\S]*| *> [^\n]*(?:\n *> [^\n]*)*)"),
        ("escape", r"\\([^0-9A-Za-z\s])"),
        ("address", r"<([^: >]+:/[^ >]+)>"),
        ("bare address", r"""((?:https?|steam)://[^\s<]+[^<.,:;"')\]\s])"""),
        ("masked link", r"\[([^\]]*)\]\(\s*<?\w+:[^\s)]+\)"),
        ("bold", r"(?s)\*\*((?:\\.|[^\\])+?)\*\*(?!\*)"),
        ("underline", r"(?s)__((?:\\.|[^\\])+?)__(?!_)"),
        ("italic", r"(?sa)_((?:__|\\.|[^\\_])+?)_\b"),
        ("italic", r"(?s)\*(?=\S)((?:\*\*|\\.|\s+(?:\\.|[^\s*\\]|\*\*)|[^\s*\\])+?)\*(?!\*)"),
        ("strike", r"(?s)~~(.+?)~~(?!_)"),
        ("code", r"(?s)(`+)(.*?[^`])\1(?!`)"),
        ("folded", r"(?s)\|\|(.+?)\|\|"),
        ("tag", r"(<(?:@[!&]?|#|t:-?|a?:\w+:|/[\w -]+:)\d+(?::\w)?>|<id:\w+>|@everyone|@here)"),
        ("emoji", r"(?a)(:[a-z0-9+-][\w+-]*:)"),
    )
]
AT_A_LINES_START = {"heading", "subtext", "list", "quote"}
WORD = re.compile(r"(?s).(?:(?!https?:|steam:)[0-9A-Za-z])*")


class Reading:
    """`text` is what the reader sees. `styles` pairs each rule that applied with the text under it."""

    def __init__(self, source):
        self.styles = []
        self.text = self._read(source.strip(), quoted=False)

    @property
    def links(self):
        return [text for style, text in self.styles if "address" in style]

    def _read(self, source, quoted):
        shown, at = [], 0
        while at < len(source):
            starts_a_line = at == 0 or source[at - 1] == "\n"
            for name, rule in RULES:
                applies = starts_a_line and not (quoted and name == "quote") if name in AT_A_LINES_START else True
                if applies and (found := rule.match(source, at)):
                    shown.append(self._apply(name, found[found.lastindex], quoted))
                    break
            else:
                shown.append((found := WORD.match(source, at))[0])
            at = found.end()
        return "".join(shown).replace("\u200b", "")  # it has no width

    def _apply(self, name, inside, quoted):
        if name == "escape":
            return inside
        self.styles.append(None)
        place = len(self.styles) - 1
        if name == "quote":
            inside = self._read(
                re.sub(r"\A *>>> " if inside.lstrip().startswith(">>>") else r"(?m)^ *> ", "", inside), True
            )
        elif name == "code":
            inside = re.sub(r"\A (?= *`)|(` *) \Z", r"\1", inside)
        elif name in ("tag", "emoji"):
            inside = f"[{name}]"
        elif name != "pre" and "address" not in name:
            inside = self._read(inside, quoted)
        self.styles[place] = name, inside.replace("\u200b", "")
        return inside
