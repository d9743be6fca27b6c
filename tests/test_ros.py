"""The ROS 2 package, on rclpy."""

import ipaddress
import json
import math
import random
import signal
import time
from itertools import count

import cv2
import numpy as np
import psutil
import pytest
import zmq
from scipy.spatial.transform import Rotation

from streamspot import messages, watch
from streamspot.outputs.network.sockets import make_keys
from testbed.processes import wait_until
from testbed.scenes import sign
from tests.helpers import ONE_EXIT, story
from tests.ros import launched, robot_with, ros_process

SIZE, EPOCH = (320, 180), 1_800_000_000


class Camera:
    def __init__(self, robot, topic, kind="Image"):
        self._robot, self._topic, self._kind = robot, topic, kind
        self.frames = count(1)

    def send(self, fields, index):
        stamp = {"sec": EPOCH + index // 10, "nanosec": index % 10 * 100_000_001}
        header = {f"header.stamp.{key}": value for key, value in stamp.items()}
        self._robot.publish(self._topic, self._kind, fields | header | {"header.frame_id": "front"})
        return {"stamp": stamp, "frame_id": "front"}

    def show(self, fields):
        """The image's detections. Best effort may lose it, so it is sent until they come."""
        index, before = next(self.frames), len(self._robot.words)

        def answered():
            header = self.send(fields, index)
            time.sleep(0.02)
            return [words for words in self._robot.words[before:] if words["header"] == header]

        return wait_until(answered)[0]

    def show_until(self, fields, text):
        return wait_until(lambda: text in texts(words := self.show(fields)) and words)


def raw(pixels, encoding, **more):
    rows = np.pad(pixels.reshape(len(pixels), -1).view(np.uint8), ((0, 0), (0, 16)))
    size = {"width": SIZE[0], "height": SIZE[1], "step": rows.shape[1]}
    return size | {"encoding": encoding, "data": rows.tobytes()} | more


def texts(words):
    return [each["results"][0]["hypothesis"]["class_id"] for each in words["detections"]]


def direction(detection):
    """The x and y at a depth of 1 that its orientation points to."""
    turn = detection["results"][0]["pose"]["pose"]["orientation"]
    x, y, z = Rotation.from_quat([turn[axis] for axis in "xyzw"]).apply([0, 0, 1])
    return x / z, y / z


def lens(**more):
    matrix = [400.0, 0.0, 319.5, 0.0, 400.0, 179.5, 0.0, 0.0, 1.0]
    return {"width": 640, "height": 360, "k": matrix, "distortion_model": "plumb_bob"} | more


def test_the_reader_turns_images_into_stamped_detections_and_events():
    upright = sign("EXIT", SIZE, (200, 70), 32)
    rgb = cv2.warpAffine(upright, cv2.getRotationMatrix2D((200, 70), 15, 1), SIZE)
    grey, image = rgb[..., 1].copy(), raw(rgb, "rgb8")
    arguments = [*launched("reader", image="cam/image_raw"), "-p", "timeout:=600"]
    with robot_with(*arguments) as (robot, node):
        camera = Camera(robot, "cam/image_raw")
        words = camera.show_until(image, "EXIT")
        centre = words["detections"][0]["bbox"]["center"]
        assert tuple(centre["position"].values()) == pytest.approx((200, 70), abs=6)
        assert math.degrees(centre["theta"]) == pytest.approx(15, abs=6)
        (appeared,) = wait_until(lambda: robot.events)
        assert appeared["header"] == words["header"] and appeared["bearing"] is None
        assert messages.decode(json.dumps(appeared)).text == "EXIT"

        def shows_a_bearing():
            robot.publish("cam/camera_info", "CameraInfo", lens())
            return any(direction(camera.show_until(image, "EXIT")["detections"][0]))

        wait_until(shows_a_bearing)
        assert direction(robot.words[-1]["detections"][0]) == pytest.approx((0.2, -0.1), abs=0.03)

        for other in [
            raw(rgb[..., ::-1].copy(), "bgr8"),
            raw(np.dstack([rgb, 0 * grey]), "rgba8"),
            raw(grey, "mono8"),
            raw((grey.astype(np.uint16) * 16).astype(">u2"), "mono16", is_bigendian=1),
            raw(cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_YUY2), "yuv422_yuy2"),
            raw(grey, "bayer_rggb8"),
        ]:
            camera.frames = count(1)  # a bag that starts again, so each is read afresh
            camera.show_until(other, "EXIT")
        wait_until(lambda: len(robot.events) == 13)
        assert {event.get("reason") for event in robot.events} == {None, "ended"}

        wait_until(
            lambda: camera.send(image | {"step": 7}, 99) and "rows of 7" in "".join(node.log)
        )

        # While the node cannot keep up, only the newest image waits for it.
        camera.show(image)
        before = len(robot.words)
        node.send_signal(signal.SIGSTOP)
        for _ in range(20):
            camera.send(raw(grey, "mono8"), next(camera.frames))
        node.send_signal(signal.SIGCONT)
        last = camera.show(image)
        assert len(robot.words) - before < 20

        sockets = psutil.Process(node.pid).net_connections()
        assert sockets and all(ipaddress.ip_address(s.laddr.ip).is_loopback for s in sockets)
        node.send_signal(signal.SIGINT)
        assert node.wait() == 0
        lost = wait_until(lambda: robot.events[-1].get("reason") == "stopped" and robot.events[-1])
    assert story(robot.events) == ONE_EXIT * 7 and lost["header"] == last["header"]
    assert lost["bearing"]["azimuth"] == pytest.approx(11.3, abs=2)
    assert "Traceback" not in "".join(node.log)


def test_the_reader_takes_compressed_images_and_our_options_and_tells_of_an_outage(tmp_path):
    (tmp_path / "list.csv").write_text("NO ENTRY,closed\nSTOP,halt\n")
    (tmp_path / "params.yaml").write_text(
        "/**: {ros__parameters: {unit: sign, source: nose, timeout: 1, zones: ['0,0,1,0.9'],"
        f" watchlist_file: {tmp_path / 'list.csv'}}}}}"
    )
    topic = "cam/image_rect/compressed"
    jpeg = cv2.imencode(".jpg", sign("NO ENTRY", SIZE, height=32)[..., ::-1])[1]
    image = {"format": "jpeg", "data": jpeg.tobytes()}
    # Only `p` describes a rectified image, and this one is a window of the sensor.
    projection = [100.0, 0.0, 159.5, 0.0, 0.0, 100.0, 89.5, 0.0, 0.0, 0.0, 1.0, 0.0]
    info = lens(p=projection, **{"roi.x_offset": 100, "roi.width": 320, "roi.height": 180})
    arguments = launched("reader", image=topic, params=tmp_path / "params.yaml")
    with robot_with(*arguments, "-r", "camera_info:=lens") as (robot, node):
        camera = Camera(robot, topic, "CompressedImage")
        wait_until(lambda: camera.send({"data": b"junk"}, 0) and "not a JPEG" in "".join(node.log))

        def shows_a_bearing():
            robot.publish("lens", "CameraInfo", info)
            return any(direction(camera.show_until(image, "NO ENTRY")["detections"][0]))

        wait_until(shows_a_bearing)
        assert direction(robot.words[-1]["detections"][0]) == pytest.approx((1, 0), abs=0.08)
        wait_until(lambda: robot.events and robot.events[-1].get("reason") == "outage")
    assert story(robot.events)[-2:] == [("appeared", "NO ENTRY"), ("lost", "NO ENTRY")]
    event = robot.events[-1]
    assert (event["source"], event["match"]["label"]) == ("nose", "closed")


@pytest.mark.parametrize(
    ("node", "parameter", "cause"),
    [
        ("reader", "watchlist:=[18]", "watchlist: expected texts in quotes"),
        ("bridge", "endpoint:=robot", "expected an endpoint"),
    ],
)
def test_a_wrong_parameter_gets_one_line(node, parameter, cause):
    with ros_process(f"streamspot_ros.{node}", "-p", parameter, humble=node == "bridge") as process:
        assert process.wait() == 2
    assert len(process.log) == 1 and cause in process.log[0]


def test_the_bridge_passes_on_a_run_with_nothing_but_pyzmq(clip, endpoint, tmp_path):
    (public, secret), (_, own) = make_keys(tmp_path / "robot"), make_keys(tmp_path / "bridge")
    keys = ["-p", f"server_key:={public}", "-p", f"secret_key:={own}"]
    options = {"secret_key": secret, "allowed_keys": tmp_path, "wait_for_subscribers": 1}
    with robot_with(*launched("bridge", endpoint=endpoint), *keys, humble=True) as (robot, _):
        options |= {"frames": True, "unit": "sign", "realtime": True}
        sent = list(watch(clip, publish=endpoint, **options))
        wait_until(lambda: len(robot.events) == 2 and any(map(texts, robot.words)))
    events = [message for message in sent if message.type != "frame"]
    assert [messages.decode(json.dumps(event)) for event in robot.events] == events
    assert story(events) == ONE_EXIT and events[0].lines == ("EXIT",)
    header = robot.events[0]["header"]
    seconds = header["stamp"]["sec"] + header["stamp"]["nanosec"] / 1e9
    assert seconds == pytest.approx(events[0].captured_at, abs=1e-5)
    assert header["frame_id"] == "exit" and ["EXIT"] in map(texts, robot.words)


def test_the_bridge_gives_each_word_one_appeared_and_one_lost_whatever_it_misses(endpoint):
    chance, in_view, quad = random.Random(0), {}, ((0, 0), (9, 0), (9, 5), (0, 5))
    header = {"source": "s", "seq": 0, "time": 0, "captured_at": None, "width": 9, "height": 9}
    rates = {"events": 0, "input_fps": 1, "processed_fps": 1, "dropped": 0, "delay": 0}

    def status(run, frame):
        words = [messages.TrackedWord(text, 1, quad, id) for id, text in in_view.items()]
        return messages.Status(**header, **rates, run=run, frame=frame, state="live", words=words)

    def send(message):
        socket.send_multipart([message.topic.encode(), messages.encode(message)])

    def step(run, frame):
        id = chance.choice([*in_view, frame])
        fields = header | {"run": run, "frame": frame, "id": id, "confidence": 1, "quad": quad}
        previous, in_view[id] = in_view.get(id), f"é{frame}"
        if previous is None:
            return messages.Appeared(**fields, text=in_view[id], line="")
        if chance.random() < 0.5:
            return messages.Changed(**fields, text=in_view[id], line="", previous=previous)
        del in_view[id]
        return messages.Lost(**fields, text=previous, line="", first_time=0, last_time=0)

    with (
        zmq.Context() as context,
        context.socket(zmq.XPUB) as socket,
        robot_with(*launched("bridge", endpoint=endpoint), humble=True) as (robot, node),
    ):
        socket.bind(endpoint)
        assert all(socket.poll(60_000) and socket.recv() for _ in range(3))
        # Until the bridge has discovered the robot, ROS delivers nothing.
        wait_until(lambda: send(status("a", 0)) or robot.words)
        for junk in (b"\xff", b"[]", b'{"type": "lost"}'):
            socket.send_multipart([b"text/s/", junk])
        for frame in range(200):
            run = "ab"[frame // 100]
            message = step(run, frame) if frame % 9 else status(run, frame)
            if chance.random() < 0.7:
                send(message)
        in_view[999] = "last"
        send(status("b", 999))
        wait_until(lambda: robot.words and texts(robot.words[-1]) == list(in_view.values()))
        node.terminate()
        assert node.wait() == 0
        wait_until(lambda: ("lost", "last") in story(robot.events))
    told = {}
    for event in (messages.decode(json.dumps(each)) for each in robot.events):
        word = event.run, event.id
        assert (word in told) == (event.type != "appeared")
        assert event.type != "changed" or event.previous == told[word] != event.text
        told[word] = event.text
        if event.type == "lost":
            del told[word]
    assert not told and {event["repaired"] for event in robot.events} == {False, True}
