"""Walks a script the way a shell would run it, without running any of it."""

import os
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from farhand.bridge.risk import findings
from farhand.bridge.risk.call import Call, Folders, Options, names, program_name
from farhand.bridge.risk.environment import assigns
from farhand.bridge.risk.findings import Findings
from farhand.bridge.risk.places import UNKNOWN
from farhand.bridge.risk.programs import judge, names_path
from farhand.bridge.risk.syntax import TooBig, has_quoted_delimiter, parsed
from farhand.bridge.risk.words import expanded, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_DEEPEST = 150
_MOST_STEPS = 5_000
_MOST_FOLDERS = 8
_STATEMENTS = names(
    """command list pipeline redirected_statement subshell compound_statement negated_command test_command do_group
    if_statement elif_clause else_clause case_statement case_item for_statement c_style_for_statement while_statement
    function_definition declaration_command unset_command variable_assignment variable_assignments"""
)
_LOOPS = ("for_statement", "c_style_for_statement", "while_statement")
_EVALUATED_LATER = re.compile(r"\w\[[^\]\s]{0,64}(?:\$\(|`)|@P\}")
"""Arithmetic runs a substitution in an array's subscript, and a prompt expansion runs any, even out of quotes."""
_SETS_KNOWN = re.compile(r"(?<![\w${])(HOME|PWD|FARHAND_HOME)\b")


class _Outcome(NamedTuple):
    """Where the shell could be after a statement."""

    succeeded: Folders
    failed: Folders

    @property
    def either(self) -> Folders:
        return self.succeeded | self.failed


def examine(script: str, cwd: str, found: Findings) -> None:
    try:
        _Walk(found).script(script, frozenset([cwd]))
    except TooBig:
        found.add(findings.TOO_BIG)


class _Walk:
    def __init__(self, found: Findings) -> None:
        self.found = found
        self._depth = self._steps = 0
        self._known = {"HOME": found.places.user_home, "PWD": ""}
        if found.places.own_homes:
            self._known["FARHAND_HOME"] = found.places.own_homes[0]
        self._guessed = dict(self._known)
        """The last value seen for each variable. A guess can make an action desk-only, but never makes it safe."""

    def script(self, text: str, cwds: Folders) -> Folders:
        self._step(len(text) // 100)
        if UNKNOWN in text and self._depth:
            self.found.add(findings.PIPED_CODE if text == UNKNOWN and self.found.network else findings.COMPUTED)
            text = text.replace(UNKNOWN, "${_}")
        if _EVALUATED_LATER.search(text):
            self.found.add(findings.COMPUTED)
        for name in _SETS_KNOWN.findall(text):
            self._known.pop(name, None)
        if (root := parsed(text)) is None:
            self.found.add(findings.UNPARSED)
            return cwds
        return self._in_turn(root.named_children, cwds).either

    def command(self, words: list[str], cwds: Folders, stdin: str | None) -> None:
        self._step(1 + len(words) // 10)
        self._depth += 10
        judge(words, Call(program_name(words[0]), words[1:], cwds, stdin, self))
        self._depth -= 10

    def _step(self, steps: int = 1) -> None:
        self._steps += steps
        if self._steps > _MOST_STEPS or self._depth > _DEEPEST:
            raise TooBig

    def _in_turn(self, nodes: Sequence["Node"], cwds: Folders) -> _Outcome:
        outcome = _Outcome(cwds, cwds)
        for node in nodes:
            before = outcome.either
            outcome = self._statement(node, before)
            if node.next_sibling and node.next_sibling.type == "&":
                outcome = _Outcome(before, before)
        return outcome

    def _statement(self, node: "Node", cwds: Folders, redirects: Sequence["Node"] = ()) -> _Outcome:
        self._step()
        self._depth += 1
        if len(cwds) > _MOST_FOLDERS:
            cwds = frozenset([*sorted(cwds)[-_MOST_FOLDERS:], UNKNOWN])
        outcome = self._by_kind(node, cwds, redirects)
        self._depth -= 1
        return outcome

    def _by_kind(self, node: "Node", cwds: Folders, redirects: Sequence["Node"]) -> _Outcome:
        # The parser hangs the redirections of `a && b > f` on the whole list. They are the last command's.
        kind = node.type
        parts = node.children if kind == "command" else [part for part in node.named_children if part.type != "comment"]
        if kind == "redirected_statement" and parts[0].type in _STATEMENTS:
            return self._statement(parts[0], cwds, [*parts[1:], *redirects])
        if kind in ("command", "redirected_statement", "file_redirect"):
            return self._simple([*([node] if kind == "file_redirect" else parts), *redirects], cwds)
        if kind == "list":
            return self._list(node, cwds, redirects)
        if kind == "pipeline":
            return self._pipeline(parts, cwds, redirects)
        if kind == "negated_command":
            return _Outcome(*reversed(self._statement(parts[0], cwds, redirects)))
        if kind != "comment":
            self.found.grantable = False
        after = self._compound(node, parts, cwds)
        if redirects:
            after |= self._simple(redirects, cwds, bare=False).either
        return _Outcome(after, after)

    def _list(self, node: "Node", cwds: Folders, redirects: Sequence["Node"]) -> _Outcome:
        links = []
        while node.type == "list":  # a long chain nests to the left
            links.append((node.children[1].type, node.children[-1]))
            node = node.children[0]
        outcome = self._statement(node, cwds)
        while links:
            operator, node = links.pop()
            start = (outcome.succeeded if operator == "&&" else outcome.failed) or outcome.either
            then = self._statement(node, start, () if links else redirects)
            if operator == "&&":
                outcome = _Outcome(then.succeeded, then.failed | outcome.failed)
            else:
                outcome = _Outcome(then.succeeded | outcome.succeeded, then.failed)
        return outcome

    def _pipeline(self, stages: Sequence["Node"], cwds: Folders, redirects: Sequence["Node"]) -> _Outcome:
        after = cwds
        for stage in stages:
            outcome = self._statement(stage, cwds, redirects if stage == stages[-1] else ())
            after |= outcome.either
            # The parser reads `cd a && b 2>&1 | c` as if the cd were in the first stage.
            if stage.type == "redirected_statement" and stage.children[0].type == "list":
                cwds = outcome.succeeded
        return _Outcome(after, after)

    def _compound(self, node: "Node", parts: Sequence["Node"], cwds: Folders) -> Folders:
        kind = node.type
        if kind == "subshell":
            self._in_turn(parts, cwds)
            return cwds
        if kind == "variable_assignment":
            self._assignment(node, cwds)
            return cwds
        if kind == "declaration_command":
            self._declaration(parts, cwds)
            return cwds
        if kind == "function_definition":  # it could be called from any folder, under any command's name
            self.found.changes = True
            start = cwds | {UNKNOWN}
            return cwds if self._any_of(parts, start) == start else start
        if kind == "for_statement":
            guesses = [
                word for part in node.children_by_field_name("value") for word in expanded([part], self._guessed)
            ]
            assigns(text_of(parts[0]), UNKNOWN, Call("for", [], cwds, None, self))
            self._guessed[text_of(parts[0])] = guesses[0] if guesses else UNKNOWN
        after = self._any_of(parts, cwds)
        return self._any_of(parts, after | {UNKNOWN}) if kind in _LOOPS and after != cwds else after

    def _any_of(self, parts: Sequence["Node"], cwds: Folders) -> Folders:
        """Parts that may or may not run."""
        for part in parts:
            if part.type in _STATEMENTS or part.type == "file_redirect":
                cwds |= self._statement(part, cwds).either
            elif part.type != "comment":
                self._words([part], cwds)
        return cwds

    def _declaration(self, parts: Sequence["Node"], cwds: Folders) -> None:
        for part in parts:
            if part.type == "variable_assignment":
                self._assignment(part, cwds)
                continue
            for word in self._words([part], cwds):
                name, equals, value = word.partition("=")
                if re.fullmatch(r"-\w*n\w*", word):  # one variable becomes another's name
                    self.found.add(findings.REWIRES)
                elif equals or UNKNOWN in name:
                    assigns(name, value, Call("export", [], cwds, None, self))

    def _assignment(self, node: "Node", cwds: Folders) -> None:
        name, value = text_of(node.children[0]), node.children[2:]
        self._substitutions(node.children[:1], cwds)
        assigns(name, " ".join(self._words(value, cwds)), Call("=", [], cwds, None, self))
        self._guessed[name] = "".join(expanded(value, self._guessed)[:1])

    def _simple(self, parts: Sequence["Node"], cwds: Folders, *, bare: bool = True) -> _Outcome:
        pending, arguments, outputs, later = list(reversed(parts)), [], [], []
        stdin: str | None = None
        while pending:
            part = pending.pop()
            if part.type == "variable_assignment":
                self._assignment(part, cwds)
            elif part.type == "file_redirect":
                target, *more = _grouped(part.children_by_field_name("destination")) or [[]]
                arguments += [node for group in more for node in group]  # in `git >log push`, "push" is git's
                outputs += self._redirect(part, target, cwds)
                stdin = None if "<" in text_of(part)[:2] else stdin
            elif part.type == "herestring_redirect":
                self.found.grantable = False
                stdin = " ".join(self._words(part.named_children, cwds))
            elif part.type == "heredoc_redirect":
                stdin = self._heredoc(part, cwds)
                # The rest of the line that opens a here-document is parsed as a part of it.
                rest = [child for child in part.named_children if not child.type.startswith(("heredoc_", "comment"))]
                later += [child for child in rest if child.type in _STATEMENTS]
                pending += [child for child in reversed(rest) if child.type not in _STATEMENTS]
            elif part.type in _STATEMENTS:
                later.append(part)
            else:
                arguments.append(part)
        words = self._words(arguments, cwds)
        if outputs and bare and words in ([], [":"], ["true"], ["echo", "-n"], ["printf", ""], ["cat", "/dev/null"]):
            self.found.add(findings.EMPTIES)
        outcome = self._run(words, cwds, stdin) if words else _Outcome(cwds, cwds)
        return _Outcome(*[self._any_of(later, outcome.either)] * 2) if later else outcome

    def _redirect(self, node: "Node", target: Sequence["Node"], cwds: Folders) -> list[str]:
        """Returns the files that it starts afresh."""
        operator = next(child.type for child in node.children if not child.is_named)
        words = self._words(target, cwds)
        if "&" in operator[1:] and all(word.isdigit() or word == "-" for word in words):
            return []
        self.found.grantable = False
        if any(word.startswith(("/dev/tcp/", "/dev/udp/")) for word in words):
            self.found.network = True
        elif ">" in operator:
            Call(operator, [], cwds, None, self).writes(*words, replaces=">>" not in operator)
            return [word for word in words if ">>" not in operator and not self.found.places.is_stream(word)]
        elif any(UNKNOWN in word for word in words):
            self.found.changes = True  # it could be one of the shell's network files
        return []

    def _heredoc(self, node: "Node", cwds: Folders) -> str:
        self.found.grantable = False
        body = [child for child in node.children if child.type == "heredoc_body"]
        text = "".join(map(text_of, body))
        if has_quoted_delimiter(node):
            return text
        self._substitutions(body, cwds)
        return text + UNKNOWN if re.search(r"[$`\\]", text) else text

    def _run(self, words: list[str], cwds: Folders, stdin: str | None) -> _Outcome:
        direct = words
        while len(direct) > 1 and direct[0] in ("builtin", "command", "time"):
            direct = Options(direct[1:], in_front=True).operands or [":"]
        if direct[0] in ("cd", "pushd", "popd"):
            self.found.grantable &= words[0] == "cd" and not self.found.commands
            return self._change_folder(direct, cwds)
        if direct[0] == "eval":
            self.found.grantable = False
            self._depth += 10
            cwds = self.script(" ".join(direct[1:]).removeprefix("-- "), cwds)
            self._depth -= 10
        else:
            self.command(words, cwds, stdin)
        return _Outcome(cwds, cwds)

    def _change_folder(self, words: list[str], cwds: Folders) -> _Outcome:
        operands = Options(words[1:]).operands
        target = operands[0] if operands else self._known.get("HOME", UNKNOWN) if words[0] == "cd" else UNKNOWN
        if len(operands) > 1 or target.startswith(("-", "+")):
            target = UNKNOWN
        call = Call("cd", [], cwds, None, self)
        call.moves_to(target)
        places, reached = self.found.places, call.cwds
        if ".." in target:  # the shell goes back up the way it came, not up from where a link led
            reached |= {UNKNOWN for cwd in cwds if os.path.normpath(os.path.join(cwd, target)) not in reached}
        self.found.desk_only |= any(places.is_own(folder) for folder in reached)
        self.found.grantable &= all(places.is_inside(folder) and not places.is_settings(folder) for folder in reached)
        certain = all(UNKNOWN not in folder and os.path.isdir(folder) for folder in reached)
        return _Outcome(reached, frozenset() if certain else cwds)

    def _words(self, nodes: Sequence["Node"], cwds: Folders) -> list[str]:
        self._step(len(nodes) // 4)
        self._substitutions(nodes, cwds)
        known = {name: value for name, value in self._known.items() if name != "PWD"}
        if "PWD" in self._known and len(cwds) == 1:
            known["PWD"] = min(cwds)
        call, words = Call("", [], cwds, None, self), []
        for parts in _grouped(nodes):
            these = expanded(parts, known)
            self._step(len(these) // 4)
            words += these
            if any(UNKNOWN in word for word in these):
                self.found.grantable = False
                these = expanded(parts, self._guessed | known)
                self.found.desk_only |= self.found.places.is_mentioned("".join(map(text_of, parts))[:4096])
            for word in these:
                names_path(word, call, program=parts[0].type == "command_name")
        return words

    def _substitutions(self, nodes: Sequence["Node"], cwds: Folders) -> None:
        pending = list(nodes)
        while pending:
            node = pending.pop()
            if node.type not in ("command_substitution", "process_substitution"):
                pending += node.named_children
                continue
            self.found.grantable = False
            self._depth += 3
            text = text_of(node).strip()
            if not text.endswith("`"):
                self._in_turn(node.named_children, cwds)
            elif "`" in re.sub(r"\\.", "", inner := text.removeprefix("$")[1:-1]):
                self.found.add(findings.UNPARSED)
            else:  # between backticks one layer of backslashes comes off, which the parser does not know
                self.script(re.sub(r"\\([$`\\])", r"\1", inner), cwds)
            self._depth -= 3


def _grouped(nodes: Sequence["Node"]) -> list[list["Node"]]:
    """Nodes with nothing between them but an escaped line break are one word."""
    groups: list[list[Node]] = []
    for node in nodes:
        if groups and _touch(groups[-1][-1], node):
            groups[-1].append(node)
        else:
            groups.append([node])
    return groups


def _touch(left: "Node", right: "Node") -> bool:
    gap = right.start_byte - left.end_byte
    return gap == 0 or (gap == 2 * (right.start_point[0] - left.end_point[0]))
