"""The node that passes on what `streamspot run --publish` sends. It needs only pyzmq."""

import json
import sys
import time
from dataclasses import dataclass, field

import zmq
from rclpy.executors import Executor
from rclpy.time import Time
from std_msgs.msg import Header
from zmq.auth import load_certificate

from streamspot_ros.conversion import Json
from streamspot_ros.open_words import OpenWords
from streamspot_ros.words_node import STEP_SECONDS, WordsNode, run

SILENCE_SECONDS, REDIAL_SECONDS = 5.0, 10.0


@dataclass
class Source:
    run: str
    words: OpenWords = field(default_factory=OpenWords)
    heard: float = 0.0
    frame: int | None = None
    header: Header = field(default_factory=Header)  # of that frame
    sends_frames: bool = False
    newest: tuple[list[Json], Header] | None = None  # the words that wait to be published


class Bridge(WordsNode):
    def __init__(self) -> None:
        super().__init__("streamspot_bridge")
        self._endpoint = self.option("endpoint", "tcp://127.0.0.1:5555")
        self._frame_id, source = self.option("frame_id", ""), self.option("source", "")
        self._sources: dict[str, Source] = {}
        self._socket = zmq.Context.instance().socket(zmq.SUB)
        self._socket.linger, self._socket.ipv6 = 0, "[" in self._endpoint
        self._use_keys(self.option("server_key", ""), self.option("secret_key", ""))
        for kind in ("text", "frame", "status"):
            self._socket.subscribe(f"{kind}/{source}/" if source else f"{kind}/")
        try:
            self._socket.connect(self._endpoint)
        except zmq.ZMQError:
            problem = f"{self._endpoint}: expected an endpoint like tcp://127.0.0.1:5555"
            raise ValueError(problem) from None
        self._redial_at = time.monotonic() + REDIAL_SECONDS
        self.get_logger().info(f"listening to {self._endpoint}")

    def step(self, executor: Executor) -> None:
        executor.spin_once(0)
        now = time.monotonic()  # before the wait: a pause of this process is no silence
        is_waiting = self._socket.poll(round(1000 * STEP_SECONDS))
        until = time.monotonic() + STEP_SECONDS
        while is_waiting and time.monotonic() < until:
            try:
                self._receive(json.loads(self._socket.recv_multipart()[-1]))
            except (ValueError, KeyError, TypeError) as error:
                self.complain(f"skipped a message that is not streamspot's: {error!r}")
            is_waiting = self._socket.poll(0)
        if is_waiting:
            return
        for name, source in list(self._sources.items()):
            # Only the newest frame is published, so a slow computer skips instead of lagging.
            if source.newest:
                self.publish_words(*source.newest)
                source.newest = None
            if now - source.heard > SILENCE_SECONDS:
                self._forget(name, "outage")
        if now > self._redial_at:  # a publisher that lost power never closes the connection
            self._socket.disconnect(self._endpoint)
            self._socket.connect(self._endpoint)
            self._redial_at = now + REDIAL_SECONDS

    def close(self) -> None:
        for name in list(self._sources):
            self._forget(name, "stopped")
        self._socket.close()
        super().close()

    def _use_keys(self, server_key: str, secret_key: str) -> None:
        if secret_key and not server_key:
            raise ValueError("secret_key needs server_key")
        if server_key:
            public, secret = load_certificate(secret_key) if secret_key else zmq.curve_keypair()
            if not secret:
                raise ValueError(f"{secret_key}: expected the .key_secret file")
            self._socket.curve_publickey, self._socket.curve_secretkey = public, secret
            self._socket.curve_serverkey = load_certificate(server_key)[0]

    def _receive(self, message: Json) -> None:
        name, kind = message["source"], message["type"]
        if name in self._sources and self._sources[name].run != message["run"]:
            self._forget(name, "outage")
        source = self._sources.setdefault(name, Source(message["run"]))
        source.heard = time.monotonic()
        self._redial_at = source.heard + REDIAL_SECONDS
        if source.frame != message["frame"] or message["captured_at"] is not None:
            source.frame, source.header = message["frame"], self._header_of(message)
        source.sends_frames |= kind == "frame"
        if kind == "frame" or (message.get("state") == "live" and not source.sends_frames):
            source.newest = message["words"], source.header
        if kind != "frame":
            for event in source.words.receive(message):
                self.publish_event(event, source.header)

    def _header_of(self, message: Json) -> Header:
        """A file's frame has no time of capture, and gets that of its arrival."""
        taken = message["captured_at"]
        stamp = self.get_clock().now() if taken is None else Time(nanoseconds=round(taken * 1e9))
        return Header(stamp=stamp.to_msg(), frame_id=self._frame_id or message["source"])

    def _forget(self, name: str, reason: str) -> None:
        source = self._sources.pop(name)
        for event in source.words.lose(reason):
            self.publish_event(event, source.header)


def main() -> int:
    return run(Bridge)


if __name__ == "__main__":
    sys.exit(main())
