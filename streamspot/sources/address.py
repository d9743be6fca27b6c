"""What a user's name for a source means, and how to show it without its password."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote

from streamspot.errors import UsageError

Kind = Literal["file", "rtsp", "http", "camera"]

_SCHEMES: dict[str, Kind] = {"rtsp": "rtsp", "rtsps": "rtsp", "http": "http", "https": "http"}
# A password may hold any character, so it runs up to the last @, unless a port and path came first.
_URL = re.compile(r"(?s)(\w[\w+.-]*)://(?:(?![^:/@]*(?::\d+)?/[^@]*@[^@/:.]*$)(.*)@)?([^/?]*)(.*)")
_SECRET_FIELD = re.compile(r"(?i)((?:pass\w*|pwd|token|key|secret|auth)=)[^&;/]*")
_CAMERA = re.compile(r"(?s)\d+|/dev/(?:video\d+|v4l/.+)|camera:.+")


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
            name = f"camera{device}" if device.isdigit() else Path(device).name
            return cls("camera", f"camera {device}", name, (device,))
        url = _URL.fullmatch(text)
        if url is None:
            return cls("file", redacted(text), Path(text).stem, (text,))
        scheme, login, host, rest = url[1].lower(), url[2], url[3], url[4]
        path = _SECRET_FIELD.sub(r"\1***", rest.partition("?")[0])
        label = f"{scheme}://{host}{path}"
        if scheme not in _SCHEMES or not host:
            raise UsageError(f"{label}: a source is a file, a camera, or an rtsp or http(s) URL")
        last = unquote(path.rstrip("/").rpartition("/")[2])
        name = last if last and "=" not in last else host.rsplit(":", 1)[0]
        logins = [_login(unquote(login)), _login(login)] if login else [""]
        targets = tuple(dict.fromkeys(f"{scheme}://{each}{host}{rest}" for each in logins))
        return cls(_SCHEMES[scheme], label, name, targets)


def redacted(text: str) -> str:
    """Any text, without what looks like a login: for URLs that were mistyped."""
    text = re.sub(r"(?s)(\w+://?|^|\s)[^\s:/\\@]+:(?![/\\]).*@", r"\1***@", text)
    return _SECRET_FIELD.sub(r"\1***", text)


def _login(login: str) -> str:
    user, colon, password = login.partition(":")
    return f"{quote(user, safe='')}{colon}{quote(password, safe='')}@"
