"""A real Ray cluster on loopback, held by a process of its own."""

import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from unittest.mock import patch

import psutil

from streamspot.files import write_atomically
from testbed.processes import wait_until

ROOT = Path(__file__).parents[1]
SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too, this keeps every server on loopback
    "RAY_AUTH_MODE": "token",
    "RAY_memory_monitor_refresh_ms": "0",  # other programs' memory is no reason to end a worker
    # A dead node is noticed in two seconds, not twenty. A slow one still has 10 s for an answer.
    "RAY_health_check_initial_delay_ms": "0",
    "RAY_health_check_period_ms": "400",
}


class RayCluster(ExitStack):
    """Each node has one core. A client needs `environment`."""

    def __init__(self, nodes=2):
        super().__init__()
        self._count, self.nodes = nodes, []

    def __enter__(self):
        with ExitStack() as stack:
            # Not the caller's folder, whose path may be too long for a Unix socket.
            self.home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ray")))
            # A request for the web would end here.
            self._proxy = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            proxy = f"http://127.0.0.1:{self._proxy.getsockname()[1]}"
            self.environment = {
                **{k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")},
                **SETTINGS,
                **dict.fromkeys(["HOME", "RAY_TMPDIR"], str(self.home)),
                **dict.fromkeys(["http_proxy", "https_proxy"], proxy),
                "RAY_AUTH_TOKEN": secrets.token_hex(),
            }
            self._owner = stack.enter_context(self._start())
            stack.callback(self.kill, self._owner)
            ready = self.home / "ready"
            wait_until(lambda: ready.exists() or self._owner.poll() is not None)
            assert ready.exists(), (self.home / "log").read_text()
            self.address, *raylets = json.loads(ready.read_text())
            self.nodes = list(map(psutil.Process, raylets))
            self.push(stack.pop_all())
        return self

    def processes(self, node):
        with suppress(psutil.NoSuchProcess):
            return [node, *node.children(recursive=True)]
        return []

    def kill(self, node):
        """As a power cut does."""
        for process in self.processes(node):
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def listening_hosts(self):
        hosts = set()
        for process in self.processes(self._owner):
            with suppress(psutil.NoSuchProcess):
                hosts |= {c.laddr.ip for c in process.net_connections() if c.status == "LISTEN"}
        return {host.removeprefix("::ffff:") for host in hosts}

    def has_asked_the_web(self):
        self._proxy.setblocking(False)
        with suppress(BlockingIOError), self._proxy.accept()[0]:
            return True
        return False

    def _start(self):
        command = [sys.executable, "-m", __name__, str(self._count), self.home / "ready"]
        with (self.home / "log").open("w") as log:
            pipes = {"stdin": subprocess.PIPE, "stdout": log, "stderr": log}
            return psutil.Popen(command, env=self.environment, cwd=ROOT, **pipes)


def _hold(count, ready):
    """Until stdin closes. `ray start` makes no second node while it is kept to loopback."""
    from ray.cluster_utils import Cluster

    cluster, options = Cluster(), {"node_ip_address": "127.0.0.1", "include_dashboard": False}
    # With reports off, that server still tells Ray's makers so, and asks the clouds' metadata
    # addresses. Tasks do not need it.
    with patch("ray._private.node.Node.start_api_server"):
        nodes = [cluster.add_node(**options, no_monitor=True) for _ in range(count)]
    raylets = [node.all_processes["raylet"][0].process.pid for node in nodes]
    write_atomically(ready, json.dumps([cluster.address, *raylets]).encode())
    sys.stdin.read()


if __name__ == "__main__":
    _hold(int(sys.argv[1]), Path(sys.argv[2]))
