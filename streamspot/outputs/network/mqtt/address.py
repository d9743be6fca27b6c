"""A broker's URL: where to connect, as whom, and under which topics."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote, unquote_to_bytes, urlsplit

from streamspot.errors import UsageError
from streamspot.sources.address import split_url
from streamspot.text import printable

PORTS = {"mqtt": 1883, "mqtts": 8883}
DEFAULT_PREFIX = "streamspot"
FORM = "mqtt[s]://[USER:PASSWORD@]HOST[:PORT][/PREFIX]"

Login = tuple[str | None, bytes | None]


@dataclass(frozen=True)
class BrokerAddress:
    label: str  # safe to show
    host: str
    port: int
    tls: bool
    prefix: str
    # A % in a password may or may not be an escape, so there can be two to try.
    logins: tuple[Login, ...] = field(repr=False)

    @classmethod
    def of(cls, url: str) -> "BrokerAddress":
        """No error repeats the URL, since any part of a mistyped one may be the password."""
        parts = re.fullmatch(r"(?is)(mqtts?)://(.*)", url)
        if not parts:
            raise UsageError(f"mqtt: expected a URL like {FORM}")
        scheme = parts[1].lower()
        login, place, path = split_url(scheme, parts[2])
        prefix = unquote(path).strip("/") or DEFAULT_PREFIX
        if "?" in path or re.search(r"[+#]|^\$", prefix) or not prefix.isprintable():
            raise UsageError("mqtt: a prefix cannot hold +, #, ? or controls, or begin with $")
        try:
            where = urlsplit(f"//{place}")
            host, port = where.hostname or "", PORTS[scheme] if where.port is None else where.port
            host.encode("idna")
        except ValueError:
            host, port = "", 0
        if not port:
            raise UsageError(f"mqtt: the host or the port is not valid in {FORM}")
        return cls(f"{scheme}://{place}", host, port, scheme == "mqtts", prefix, _logins(login))

    def topic(self, topic: str) -> str:
        """A ZeroMQ topic under the prefix. A broker hangs up on a wildcard or a control."""
        safe = (quote(c) if c in "+#%" or not c.isprintable() else c for c in topic.rstrip("/"))
        return f"{self.prefix}/{''.join(safe)}"


def _logins(login: str) -> tuple[Login, ...]:
    if not login:
        return ((None, None),)
    user, colon, password = login.partition(":")
    written = os.fsencode(password)
    passwords = dict.fromkeys([unquote_to_bytes(written), written] if colon else [None])
    return tuple((printable(unquote(user)), each) for each in passwords)
