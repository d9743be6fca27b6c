"""Another site's page must not see the video, whether directly or by rebinding its name."""

import ipaddress
import secrets
import socket

from aiohttp import web
from aiohttp.typedefs import Handler

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
REFUSAL = "foreign Host or Origin: use this computer's own address, or a proxy with HTTPS\n"


class Guard:
    def __init__(self, host: str) -> None:
        self._host = host
        # Behind a proxy, the headers of our page's WebSocket look like another site's. So the
        # page fetches this first, which another site's page cannot read.
        self.ticket = secrets.token_urlsafe()

    @web.middleware
    async def check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        ticket = request.query.get("ticket", "")
        has_ticket = ticket.isascii() and secrets.compare_digest(ticket, self.ticket)
        if not (has_ticket or self._is_from_our_page(request)):
            raise web.HTTPForbidden(text=REFUSAL)
        response = await handler(request)
        if not response.prepared:
            response.headers.update(HEADERS)
            # After a link fell silent, a browser would try each kept connection in turn.
            response.force_close()
        return response

    def _is_from_our_page(self, request: web.Request) -> bool:
        """No script can set Sec-Fetch-Site, and a browser sends it only to HTTPS and to loopback.

        We do not speak HTTPS, so with a foreign name it shows a proxy, and not a rebound name.
        """
        host, origin, site = map(request.headers.get, ("Host", "Origin", "Sec-Fetch-Site"))
        if site is None and not self._is_ours(host or ""):
            return False
        return site == "same-origin" or origin in (None, f"http://{host}", f"https://{host}")

    def _is_ours(self, host: str) -> bool:
        name = (
            host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        ).lower()
        if _is_loopback(name) or name == self._host.lower():
            return True
        machine = socket.gethostname().lower()
        ours = _address(name) is not None or name in (machine, f"{machine}.local")
        return ours and not _is_loopback(self._host)


def _is_loopback(name: str) -> bool:
    address = _address(name)
    return name == "localhost" or (address is not None and address.is_loopback)


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None
