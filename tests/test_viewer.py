"""The web server's guards, metrics and health check."""

import json
import socket
from contextlib import contextmanager

import psutil

from streamspot import watch
from testbed.processes import answer, collect_until, free_port, wait_until


@contextmanager
def viewed(*sources, **options):
    port = free_port()
    with watch(*sources, view=True, port=port, realtime=True, loop=True, **options) as messages:
        yield f"http://127.0.0.1:{port}", messages


def test_the_server_is_on_loopback_and_refuses_foreign_headers(clip):
    with viewed(clip) as (url, _):
        port = int(url.rpartition(":")[2])
        bound = psutil.Process().net_connections()
        assert {each.laddr.ip for each in bound if each.laddr.port == port} == {"127.0.0.1"}
        assert answer(url)[0] == answer(url, Host=f"localhost:{port}")[0] == 200
        for path in ("/", "/admit", "/live", "/live?ticket=%C3%A9", "/metrics"):
            assert answer(url + path, Host="other.invalid")[0] == 403
            assert answer(url + path, Origin="http://other.invalid")[0] == 403


def test_a_tab_that_never_reads_does_not_hold_the_pipeline_up(clip):
    with viewed(clip, frames=True) as (url, messages), socket.socket() as tab:
        tab.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        tab.connect(("127.0.0.1", int(url.rpartition(":")[2])))
        tab.sendall(
            b"GET /live HTTP/1.1\r\nHost: localhost\r\n"
            b"Connection: Upgrade\r\nUpgrade: websocket\r\n"
            b"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
        )
        assert tab.recv(12) == b"HTTP/1.1 101"
        tab.sendall(b"\x81\x84\0\0\0\0next" * 1000)
        assert len(collect_until(messages, lambda message: message.frame > 90)) > 45


def test_metrics_and_the_health_check_follow_the_sources(clip):
    with viewed(clip) as (url, messages):
        next(messages)
        wait_until(
            lambda: 'events_total{source="exit",type="appeared"} 1' in answer(f"{url}/metrics")[1]
        )
        assert answer(f"{url}/health")[0] == 200
    with viewed(clip, f"rtsp://127.0.0.1:{free_port()}/away") as (url, messages):
        next(messages)
        code, body = answer(f"{url}/health")
        assert (code, json.loads(body)["sources"]) == (503, {"exit": "live", "away": "stalled"})
        assert 'source_up{source="away"} 0' in answer(f"{url}/metrics")[1]
