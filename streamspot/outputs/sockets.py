"""Binding and connecting ZeroMQ sockets, and their CurveZMQ keys."""

import os
from pathlib import Path
from typing import Any

import zmq

from streamspot.errors import StreamspotError, UsageError, cause_of

Socket = zmq.Socket[Any]


def attach(socket: Socket, endpoint: str, bind: bool) -> None:
    socket.ipv6 = "[" in endpoint
    try:
        if bind:
            socket.bind(endpoint.replace("//localhost:", "//127.0.0.1:"))
        else:
            socket.connect(endpoint)
    except zmq.ZMQError as error:
        if error.errno in (zmq.EINVAL, zmq.EPROTONOSUPPORT):
            raise UsageError(
                f"{endpoint}: expected an endpoint like tcp://127.0.0.1:5555"
            ) from None
        cause = (
            "the port is in use"
            if error.errno == zmq.EADDRINUSE
            else zmq.strerror(error.errno or 0)
        )
        raise StreamspotError(f"{endpoint}: {cause}") from None


def make_keys(name: Path) -> tuple[Path, Path]:
    """Writes NAME.key, to hand out, and NAME.key_secret, which only its owner can read."""
    from zmq.auth import create_certificates

    paths = Path(f"{name}.key"), Path(f"{name}.key_secret")
    if any(path.exists() for path in paths):
        raise StreamspotError(f"{name}: these keys exist already")
    os.close(os.open(paths[1], os.O_CREAT | os.O_EXCL, 0o600))
    create_certificates(name.parent, name.name)
    return paths


def load_key(path: str | Path, secret: bool) -> tuple[bytes, bytes]:
    from zmq.auth import load_certificate

    try:
        public, private = load_certificate(path)
    except (OSError, ValueError) as error:
        raise StreamspotError(f"{path}: not a key file ({cause_of(error)})") from None
    if secret and not private:
        raise StreamspotError(f"{path}: a public key, where the .key_secret file is needed")
    return public, private or b""


def use_client_keys(socket: Socket, server_key: str | Path, secret_key: str | Path | None) -> None:
    pair = load_key(secret_key, secret=True) if secret_key else zmq.curve_keypair()
    socket.curve_publickey, socket.curve_secretkey = pair
    socket.curve_serverkey = load_key(server_key, secret=False)[0]


class Guard:
    """Encrypts a publisher's socket, and lets in only the listed subscribers if there is a list."""

    def __init__(self, context: zmq.Context[Socket]) -> None:
        self._context = context
        self._authenticator: Any = None

    def protect(self, socket: Socket, secret_key: str | None, allowed_keys: str | None) -> None:
        if allowed_keys and not secret_key:
            raise UsageError("allowed_keys needs secret_key")
        if allowed_keys:
            from zmq.auth.thread import ThreadAuthenticator

            if not any(Path(allowed_keys).glob("*.key")):
                raise StreamspotError(f"{allowed_keys}: no .key files in this folder")
            self._authenticator = ThreadAuthenticator(self._context)
            self._authenticator.start()
            self._authenticator.configure_curve("*", allowed_keys)
        if secret_key:
            socket.curve_publickey, socket.curve_secretkey = load_key(secret_key, secret=True)
            socket.curve_server = True

    def close(self) -> None:
        if self._authenticator:
            self._authenticator.stop()
