"""Stand-ins for network cameras, all on loopback: mediamtx, MJPEG, and servers that misbehave."""

import json
import socket
import subprocess
import threading
import time
from base64 import b64encode
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, cycle

import av
import cv2

from tests.helpers import free_port, wait_until


class RtspServer(ExitStack):
    """mediamtx. Paths under `locked/` need the user `viewer` with one of PASSWORDS."""

    PASSWORDS = ("p@ss#w0rd", "100%25sure", "50%off/now")

    def __init__(self, folder):
        super().__init__()
        self.port, self.udp_port = free_port(), free_port() // 2 * 2
        self._config = folder / "mediamtx.yml"
        anyone = [{"action": "publish"}, {"action": "read", "path": "~^[^/]+$"}]
        users = [{"user": "any", "permissions": anyone}]
        for password in self.PASSWORDS:
            digest = b64encode(sha256(password.encode()).digest()).decode()
            users.append(
                {"user": "viewer", "pass": f"sha256:{digest}", "permissions": [{"action": "read"}]}
            )
        settings = {
            **dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False),
            "logLevel": "error",
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtpAddress": f"127.0.0.1:{self.udp_port}",
            "rtcpAddress": f"127.0.0.1:{self.udp_port + 1}",
            "rtspTransports": ["tcp", "udp"],
            "authInternalUsers": users,
            "paths": {"all_others": None},
        }
        self._config.write_text(json.dumps(settings))

    def __enter__(self):
        self.process = subprocess.Popen(["mediamtx", self._config], cwd=self._config.parent)
        self.callback(self.process.wait)
        self.callback(self.process.kill)
        wait_until(self._listens)
        return self

    def url(self, path, login=""):
        return f"rtsp://{login}127.0.0.1:{self.port}/{path}"

    @contextmanager
    def camera(self, path, clip):
        """Plays a clip at its own pace, again and again. Gives the time of its first keyframe."""
        stop = threading.Event()
        with av.open(str(clip)) as source:
            stream = source.streams.video[0]
            packets = [(bytes(p), p.is_keyframe) for p in source.demux(stream) if p.size]
            target = av.open(self.url(path), "w", "rtsp", {"rtsp_transport": "tcp"})
            output, rate = target.add_stream_from_template(stream), stream.average_rate
        target.start_encoding()
        began = time.time()

        def play():
            with suppress(av.FFmpegError), target:
                for index, (data, is_keyframe) in enumerate(cycle(packets)):
                    if stop.wait(began + float(index / rate) - time.time()):
                        return
                    packet = av.Packet(data)
                    packet.stream, packet.is_keyframe = output, is_keyframe
                    packet.pts = packet.dts = index
                    packet.time_base = 1 / rate
                    target.mux(packet)

        thread = threading.Thread(target=play)
        thread.start()
        try:
            yield began
        finally:
            stop.set()
            thread.join()

    def _listens(self):
        assert self.process.poll() is None, "mediamtx refused its config"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@contextmanager
def mjpeg_camera(frames, rate):
    images = [cv2.imencode(".jpg", frame[..., ::-1])[1].tobytes() for frame in frames]
    stop = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            began = time.monotonic()
            with suppress(OSError):
                for index in count():
                    if stop.wait(began + index / rate - time.monotonic()):
                        return
                    image = images[index % len(images)]
                    head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(image)}"
                    self.wfile.write(head.encode() + b"\r\n\r\n" + image + b"\r\n")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/video"
        finally:
            stop.set()
            server.shutdown()


@contextmanager
def silent_server():
    """Accepts connections and says nothing. Gives its URL, and the connections so far."""
    connections, stop = [], threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(0.02)

        def accept():
            while not stop.is_set():
                with suppress(TimeoutError):
                    connections.append(listener.accept()[0])

        thread = threading.Thread(target=accept)
        thread.start()
        try:
            yield f"rtsp://127.0.0.1:{listener.getsockname()[1]}/silent", connections
        finally:
            stop.set()
            thread.join()
            for connection in connections:
                connection.close()
