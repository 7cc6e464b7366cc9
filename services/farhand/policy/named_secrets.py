"""Credentials that show themselves by where they stand: after a telling name, in a header, or in an address.

Approval cards are redacted too, and nothing here can know which quotes are open. So a mask stays inside one word,
and stops before any character that could end a command or begin another.
"""

import re
from collections.abc import Iterator

from farhand.policy.key_shapes import Range, looks_random

_SYNTAX = r"""\s'"`$;&|<>(){}\[\]\\"""
_INERT = re.compile(rf"[^{_SYNTAX}]++")
_BARE = re.compile(rf"[^{_SYNTAX},]++")
_QUOTED = re.compile(r"""[^\s'"]*+""")

_NAMED = re.compile(
    rf"""(?P<word>pass(?:word|wd|phrase|)|pwd|secret|token|credentials?|auth(?:orization|)
                 |key(?:-data|_base|)|sig(?:nature|)|session(?:_?id|)|sid|cookie)
        (?P<link>(?:\\?["'`])?\]?(?::\ &?str(?:ing)?(?=\ =))?[ \t]{{0,40}}+(?:=>|:=|[:=])[ \t]{{0,40}}+|[ >])
        (?P<quote>[bru]?\\?["']|)
        (?P<scheme>(?:bearer|basic|token|bot)\ )?
        (?=[^{_SYNTAX}~=:,][^\s'"]{{3}})""".encode(),
    re.VERBOSE,
)
_SPACED = re.compile(rb"--|env |login ")
_BEARER = re.compile(rb"bearer ([\w.+/=-]{16,}+)")
_USER_INFO = re.compile(r"""://([^\s/?#:@'"]{0,256}+)(?::([^\s/?#'"]{1,512}))?@""")
_LOGIN_OPTION = re.compile(r""" -(?:u|-user|-proxy-user)[ =]?["']?[\w.@-]{0,64}+:(?=[^\s/]{4})""")
_PASSWORD_OPTION = re.compile(
    r"""(?:mysql[^\n;&|]{0,100}? -p|sshpass -p ?|login(?: -[\w-]+ [^\s;&|]{1,64}){0,3} -p |redis-cli -a )["']?"""
)

_NAME_BACKWARDS = re.compile(r"[\w.-]*+", re.ASCII)
_SECRET_KEY = re.compile(r"(?:api|access|private|secret|auth|account|master|signing|encryption|client)[_.-]?key")
_PLACEHOLDER = re.compile(
    r"true|false|none|null|undefined|string|bytes|bool|boolean|text|number|object|required|optional|redacted"
    r"|(?:my|the|new|old)?[_-]?(?:pass(?:word|wd|phrase)?|secret|token|(?:api[_-]?)?key):?|your[a-z_-]*"
    r"|[\w-]*(?:\.\.\.|…)|[x*•.#_-]+|%\w*%?(?::%s)?|\d+(?:\.\d+){2,}|https?:.*|(?-i:[A-Z]+(?:_[A-Z]+)+)",
    re.IGNORECASE,
)
_PATH = re.compile(r"\.\.?/|/\.\.|\A/[a-z]+(?:/|\Z)|\A/Users/|\A-|\A[*?]|\.(?:pem|key|json|txt|py|sh)\Z")
_CODE = re.compile(r"[*!@]*[A-Za-z_]\w*+(?:[?!]?(?:\.|::)[A-Za-z_]\w*+)*+[.:!?]?")
_TYPED_BY_HAND = re.compile(r"(?!(?:password|passwd|token|secret|key)\d\Z)[A-Za-z][a-z]*+\d[a-z\d]*+[!?]?")
_HASH_OR_UUID = re.compile(r"[\da-f]{40}|[\da-f]{64}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")
_DIGIT = re.compile(r"\d")
_NETRC = re.compile(r"(?:\A|\s)login \S+ \Z")
_PROSE = re.compile(r"(?:option|flag|argument|switch|parameter)s?\b|\w+ [a-z]+ [a-z]+ ")
_NAMES_A_SECRET = re.compile(r"Key|Token|Secret|_(?:key|token|secret)")
_OPTION = re.compile(r"\s--?[A-Za-z]")


def named_secrets(text: str) -> Iterator[Range]:
    # One byte a character keeps every position, and searching small letters is far quicker than ignoring case.
    small = text.encode("ascii", "replace").lower()
    done = 0
    for match in _NAMED.finditer(small):
        if match.end() <= done or (
            match["link"] == b" " and not _SPACED.search(small, match.start() - 64, match.start())
        ):
            continue
        if value := (_QUOTED if match["quote"] else _BARE).match(text, match.end()):
            if _is_secret(text, match, value):
                yield from _inert_parts(text, *value.span())
                done = value.end()
            elif len(value[0]) > 64:  # reading a long value again for each name inside it would be quadratic
                done = value.end()
    for match in _BEARER.finditer(small):
        if _is_generated(text[match.start(1) : match.end(1)]):
            yield match.span(1)
    if "://" in text:
        yield from _in_addresses(text)
    if " -" in text:
        yield from _in_options(text)


def _is_secret(text: str, match: re.Match[bytes], found: re.Match[str]) -> bool:
    value, link, word = found[0][:256], match["link"], match["word"]
    if len(value) < (4 if word.startswith(b"p") else 8):
        return False
    lead = text[max(0, match.start() - 80) : match.end("word")].rpartition("\n")[2]
    name = lead[len(lead) - len(_NAME_BACKWARDS.findall(lead[::-1])[0]) :]
    lead = lead.removesuffix(name)
    option = name.startswith("--")
    if link == b" " and not (option or lead.endswith("ENV ") or _NETRC.search(lead)):
        return False
    if link.endswith((b"= ", b"=\t")) and len(link) == 2:  # to a shell, what follows `NAME= ` is a command
        return _is_generated(value) and len(value) >= 20 and "/" not in value
    after = text[found.end() : found.end() + 2]
    if _PLACEHOLDER.fullmatch(value) or _PATH.search(value) or (link == b">" and after != "</"):
        return False
    if not match["quote"] and after.startswith(("(", "[")):
        return False
    if link == b" " and value.isalpha() and value.islower() and _PROSE.match(text, found.start()):
        return False
    if match["scheme"]:
        return len(value) >= 8 and not (value.isalpha() and value[1:].islower())
    if link[-1:] in b" \t" and lead.endswith(" ") and not option and _OPTION.search(lead):
        return _is_generated(value)  # in `sudo -p password: reboot` the value is the command
    # Where no program text can stand: in quotes, in an environment variable, an option, a query or an element.
    literal = bool(match["quote"]) or option or link in b" >" or (link == b"=" and _is_setting(name, lead))
    code = not literal and _CODE.fullmatch(value) is not None
    if code and _NAMES_A_SECRET.search(value):
        return False
    if word.startswith((b"pass", b"pwd")) and _names_password(name):
        if match["quote"]:
            return not after.startswith(" ") or not value.rstrip(":.,").isalpha()
        if not code or _TYPED_BY_HAND.fullmatch(value) or _is_generated(value):
            return True
        return link in (b": ", b"=") and after[:1] in "\r\n" and value.isalpha() and value.islower() and len(value) > 5
    if word.startswith((b"secret", b"token", b"cred", b"auth")) or _SECRET_KEY.search(name.lower()):
        if word.startswith(b"auth") or (link == b":" and not match["quote"]):  # "auth=oauth2", "arn:secret:db-1"
            return _is_generated(value)
        if code:
            return _is_generated(value) or (len(value) >= 8 and _TYPED_BY_HAND.fullmatch(value) is not None)
        if len(value) >= 8 and (option or (link == b"=" and name.isupper())):
            return not value.isdigit() or len(value) >= 16
        return _is_generated(value) or (len(value) >= 8 and not value.isdigit() and _DIGIT.search(value) is not None)
    # A bare "key" or "session" is mostly something else, so it takes both a setting's place and a random value.
    setting = (name.isupper() and "_" in name) or lead.endswith(("?", "&")) or "ookie" in lead + name
    return setting and _is_generated(value) and (name.isupper() or word != b"key" or not _HASH_OR_UUID.fullmatch(value))


def _is_setting(name: str, lead: str) -> bool:
    return name.isupper() or lead.endswith(("?", "&", ";"))


def _names_password(name: str) -> bool:
    """`bypass` and `first_pass` are not passwords, and `PWD` is a folder."""
    small = name.lower()
    if small.endswith("pass"):
        return small in ("pass", "--pass") or name.endswith("_PASS") or small.endswith(("db_pass", "dbpass", "sshpass"))
    return name not in ("PWD", "OLDPWD", "NOPASSWD")


def _is_generated(value: str) -> bool:
    return len(value) >= 16 and (looks_random(value) or (value.isalnum() and len(_DIGIT.findall(value[:64])) > 5))


def _inert_parts(text: str, start: int, end: int) -> Iterator[Range]:
    """What follows shell syntax inside a value could be a command or a variable. Only random parts of that go."""
    for part in _INERT.finditer(text, start, end):
        word = part[0]
        if part.start() == start or (
            len(word) >= 8
            and text[part.start() - 1] not in "${"
            and _DIGIT.search(word)
            and not re.search(r"[./]", word)
            and looks_random(word)
        ):
            yield part.span()


def _in_addresses(text: str) -> Iterator[Range]:
    for match in _USER_INFO.finditer(text):
        user, password = match.groups()
        if _is_generated(user) and user.isalnum():
            yield match.span(1)
        if password and not _PLACEHOLDER.fullmatch(password) and _INERT.fullmatch(user or "-"):
            yield from _inert_parts(text, *match.span(2))


def _in_options(text: str) -> Iterator[Range]:
    logins = _LOGIN_OPTION.finditer(text) if "curl" in text else ()
    for match in (*logins, *_PASSWORD_OPTION.finditer(text)):
        value = _INERT.match(text, match.end(), match.end() + 256)
        if value and not (_PLACEHOLDER.fullmatch(value[0]) or _PATH.search(value[0])):
            yield value.span()
