"""What a user's name for a source means, and how to show it without its password."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote

from streamspot.errors import UsageError

Kind = Literal["file", "rtsp", "http", "camera"]

_SCHEMES: dict[str, Kind] = {"rtsp": "rtsp", "rtsps": "rtsp", "http": "http", "https": "http"}
_CAMERA = re.compile(r"(?s)\d+|/dev/(?:video\d+|v4l/.+)|camera:.+")
_URL = re.compile(r"(?s)(\w[\w+.-]*)://(.*)")
_HOST = re.compile(r"(?:[\w.-]+|\[[\w:.%]+\])(?::\d{0,5})?(?=[/?]|\Z)")
# A password may hold any character. A user's name holds no slash, and is no computer's address.
_LOGIN = re.compile(r"(?s)[^/?]*|(?!(?:\d+(?:\.\d+){3}|localhost):\d+[/?]|\[)[^:/?]*:.*")
_MISTYPED_URL = re.compile(r"(?i)\W*(?:rts?p|http)s?[:;/\\]")
# Nothing marks the end of a secret, so each of these hides as much as could belong to one.
_SECRETS = [
    re.compile(r"(?is)(?:pas\w*|pwd?|psw\w*|token|key|secret|auth\w*|sig\w*)(?:=|%3d)(.+)"),
    re.compile(r"(?is)\b(?:rts?p|http|mqtt)s?[:;/\\]+(.*)@"),
    re.compile(r"(?is)\b(?:rts?p|http|mqtt)s?[:;/\\]+[^\s:/\[]+:(?!\d*(?:[/?\s]|\Z))([^@]+)\Z"),
    re.compile(r"(?s)(?<![^\s/\\'\"=])(?!(?:rtsp|http|mqtt)s?:/)([^\s:/\\]*:(?!\s).*)@"),
]


@dataclass(frozen=True)
class Address:
    kind: Kind
    label: str  # safe to show
    name: str
    # What to open. A % in a password may or may not be an escape, so there can be two to try.
    targets: tuple[str, ...] = field(repr=False)

    @classmethod
    def of(cls, text: str) -> "Address":
        if _CAMERA.fullmatch(text):
            device = text.removeprefix("camera:")
            # DirectShow's names begin with an @. A later one may follow the user `camera`.
            shown = _valid(redacted(text) if "@" in device[1:] else device)
            name = f"camera{shown}" if shown.isdigit() else Path(shown).name
            return cls("camera", f"camera {shown}", name, (device,))
        url = _URL.fullmatch(text)
        if url is None:
            # What is not on the disk may be a mistyped URL.
            shown = _valid(text if os.path.lexists(text) else redacted(text))
            return cls("file", shown, Path(shown).stem, (text,))
        scheme = url[1].lower()
        if scheme not in _SCHEMES:
            raise UsageError(
                f"{_valid(redacted(text))}: a source is a file, a camera, or an rtsp or http(s) URL"
            )
        login, host, rest = split_url(scheme, url[2])
        path = _valid(redacted(rest).partition("?")[0])
        last = unquote(path.rstrip("/").rpartition("/")[2])
        name = last if last and "=" not in last else re.sub(r":\d*$", "", host)
        logins = [unquote(login, errors="surrogateescape"), login]
        targets = tuple(dict.fromkeys(f"{scheme}://{_quoted(each)}{host}{rest}" for each in logins))
        return cls(_SCHEMES[scheme], f"{scheme}://{host}{path}", name, targets)


def redacted(text: str) -> str:
    """Any text, without what looks like a login or a secret field."""
    shown, end = "", 0
    for start, stop in sorted(found.span(1) for each in _SECRETS if (found := each.search(text))):
        if start > end or not shown:
            shown += f"{text[end:start]}***"
        end = max(end, stop)
    return shown + text[end:]


def resembles_url(text: str) -> bool:
    return bool(_MISTYPED_URL.match(text)) or redacted(text) != text


def split_url(scheme: str, text: str) -> tuple[str, str, str]:
    """The login, the host and the rest, if there is just one way to read them."""
    starts = [0, *(at.end() for at in re.finditer("@", text))]
    readings = [
        (login, host[0], text[host.end() :])
        for start in starts
        if (host := _HOST.match(text, start)) and _LOGIN.fullmatch(login := text[:start][:-1])
    ]
    # Any part of such a URL may be the password, so none is shown.
    if len(readings) > 1:
        raise UsageError(
            f"{scheme}://***: it is not clear which part is the host; write @ in the path or "
            "query as %40, and / and ? in the password as %2F and %3F"
        )
    if not readings:
        raise UsageError(
            f"{scheme}://***: no host found; write {scheme}://USER:PASSWORD@HOST:PORT/PATH"
        )
    return readings[0]


def _quoted(login: str) -> str:
    user, colon, password = (quote(os.fsencode(part), safe="") for part in login.partition(":"))
    return f"{user}{colon and ':'}{password}@" if login else ""


def _valid(text: str) -> str:
    """Python keeps a name's bytes that are not UTF-8 as surrogates, which JSON cannot hold."""
    return os.fsencode(text).decode(errors="replace")
