"""An MQTT broker on loopback, and a subscriber to it."""

import getpass
import json
import socket
import subprocess
import threading
import uuid
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from paho.mqtt.client import CallbackAPIVersion, Client

from testbed.cameras import certificate
from testbed.processes import PATIENCE, free_port, wait_until
from testbed.programs import program


class Received(NamedTuple):
    topic: str
    content: dict
    qos: int
    retained: bool


class Mosquitto(ExitStack):
    """Anyone may use `port`. `tls_port` needs one of the USERS, and shows `certificate`."""

    USERS = (("gate", "p@ss:w#rd"), ("percent", "100%25sure"))

    def __init__(self, folder):
        super().__init__()
        self.port, self.tls_port = free_port(), free_port()
        self.certificate = certificate(folder, "broker")
        self._config, self._database = folder / "mosquitto.conf", folder / "mosquitto.db"
        passwords = folder / "passwords"
        passwords.touch(0o600)
        for login in self.USERS:
            subprocess.run([program("mosquitto_passwd"), "-b", passwords, *login], check=True)
        self._config.write_text(
            f"per_listener_settings true\nuser {getpass.getuser()}\nlog_type error\n"
            f"persistence true\npersistence_location {folder}/\nmax_queued_messages 0\n"
            f"listener {self.tls_port} 127.0.0.1\npassword_file {passwords}\n"
            f"certfile {self.certificate}\nkeyfile {self.certificate.with_suffix('.key')}\n"
            f"listener {self.port} 127.0.0.1\nallow_anonymous true\n"
        )

    def __enter__(self):
        self._start()
        self.callback(self._stop)
        return self

    @contextmanager
    def away(self, forgetting=False):
        """A restart. Sessions and retained messages outlive it, unless it is `forgetting`."""
        self._stop()
        if forgetting:
            self._database.unlink()
        try:
            yield
        finally:
            self._start()

    @contextmanager
    def subscriber(self, *topics):
        """Gives a list that grows. The broker keeps its session while it is away."""
        received, subscribed = [], threading.Event()
        client = Client(CallbackAPIVersion.VERSION2, uuid.uuid4().hex, clean_session=False)
        client.on_message = lambda _client, _data, m: received.append(
            Received(m.topic, json.loads(m.payload), m.qos, m.retain)
        )
        client.on_subscribe = lambda *_: subscribed.set()
        client.connect("127.0.0.1", self.port)
        client.subscribe([(topic, 1) for topic in topics])
        client.loop_start()
        try:
            assert subscribed.wait(PATIENCE)
            yield received
        finally:
            client.disconnect()
            client.loop_stop()

    def retained(self, topic):
        with self.subscriber(topic) as received:
            return wait_until(lambda: [each.content for each in received if each.retained])[0]

    def _start(self):
        self._process = subprocess.Popen([program("mosquitto"), "-c", self._config])
        wait_until(self._listens)

    def _stop(self):
        self._process.terminate()
        self._process.wait()

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
