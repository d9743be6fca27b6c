"""An HTTPS proxy on loopback, in the ways that they are commonly set up."""

import re
import select
import socket
import ssl
import threading
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer


@contextmanager
def https_proxy(target, certificate, keeps_host, folder="/"):
    """Gives its port. It serves the port `target` under `folder`."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, certificate.with_suffix(".key"))

    def rewritten(data):
        if not data.startswith(b"GET "):
            return data
        path = f"GET {folder}".encode()
        data = b"GET /" + data.removeprefix(path) if data.startswith(path) else b"not served\r\n"
        return data if keeps_host else re.sub(rb"\nHost: \S+", b"\nHost: 127.0.0.1", data)

    class Handler(BaseRequestHandler):
        def handle(self):
            with (
                suppress(OSError),
                context.wrap_socket(self.request, server_side=True) as near,
                socket.create_connection(("127.0.0.1", target)) as far,
            ):
                while data := (end := select.select([near, far], [], [])[0][0]).recv(1 << 16):
                    if end is near:
                        far.sendall(rewritten(data))
                    else:
                        near.sendall(data)

    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()
