"""The node that reads the words in a camera's images."""

import math
import sys
import time
from copy import copy

import msgspec
from rclpy.executors import Executor
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header

from streamspot import Stream, StreamspotError, UsageError
from streamspot.errors import cause_of
from streamspot.messages import AnyEvent, Reason
from streamspot_ros.camera_info import Bearings
from streamspot_ros.images import pixels_of
from streamspot_ros.words_node import STEP_SECONDS, WordsNode, run


class Reader(WordsNode):
    def __init__(self) -> None:
        super().__init__("streamspot")
        topic = self.resolve_topic_name("image")
        compressed = self.option("compressed", topic.endswith("/compressed"))
        self._bearings = Bearings(self.option("rectified", "/image_rect" in topic))
        self._timeout = self.option("timeout", 5.0)
        if not self._timeout > 0:
            raise UsageError(f"timeout: expected seconds above zero, not {self._timeout}")
        paths = ("model", "reader", "watchlist_file", "calibration")
        files = {name: self.option(name, "") or None for name in paths}
        self._stream = Stream(
            **files,
            device=self.option("device", "auto"),
            source=self.option("source", "camera"),
            unit=self.option("unit", "word"),
            zones=self._rectangles("zones"),
            ignore=self._rectangles("ignore"),
            watchlist=self.option("watchlist", []),
            unmatched=self.option("unmatched", False),
            every_frame=self.option("every_frame", False),
        )
        self._header, self._time = Header(), -math.inf  # of the last image that was read
        self._deadline = math.inf  # for the next image, on the monotonic clock
        # Only the newest image is kept, so a slow computer drops frames instead of lagging.
        newest = copy(qos_profile_sensor_data)
        newest.depth = 1
        kind = CompressedImage if compressed else Image
        self.create_subscription(kind, "image", self._read, newest)
        if not files["calibration"]:
            self.create_subscription(CameraInfo, self._info_topic(topic), self._calibrate, newest)
        self.get_logger().info(f"reading {kind.__name__} on {topic}")

    def step(self, executor: Executor) -> None:
        executor.spin_once(STEP_SECONDS)
        if time.monotonic() > self._deadline:
            self.get_logger().warning(f"no image for {self._timeout:g} s")
            self._lose("outage")

    def close(self) -> None:
        self._lose("stopped")
        super().close()

    def _rectangles(self, name: str) -> list[tuple[float, ...]]:
        texts: list[str] = self.option(name, [])
        try:
            return [tuple(map(float, text.split(","))) for text in texts]
        except ValueError:
            raise UsageError(f"{name}: expected left,top,right,bottom, not {texts}") from None

    def _info_topic(self, image_topic: str) -> str:
        """Beside the image's topic, where cameras put it, unless it is remapped."""
        topic = self.resolve_topic_name("camera_info")
        if topic != self.resolve_topic_name("camera_info", only_expand=True):
            return topic
        return image_topic.removesuffix("/compressed").rpartition("/")[0] + "/camera_info"

    def _calibrate(self, info: CameraInfo) -> None:
        try:
            self._bearings.calibrate(info)
        except StreamspotError as error:
            self.get_logger().error(f"no bearings: {error}")

    def _read(self, image: Image | CompressedImage) -> None:
        stamp = image.header.stamp
        # Some drivers leave the stamp at zero.
        seconds = stamp.sec + stamp.nanosec / 1e9 or self.get_clock().now().nanoseconds / 1e9
        if seconds == self._time:
            return
        if seconds < self._time:  # a bag or a simulation has started again
            self._lose("ended")
        try:
            pixels = pixels_of(image)
            events = self._stream.update(pixels, seconds, captured_at=seconds)
        except (StreamspotError, OSError) as error:
            return self.complain(f"cannot read an image: {cause_of(error)}")
        self._header, self._time = image.header, seconds
        self._tell(events)
        words = msgspec.to_builtins(self._stream.words)
        self._bearings.add_to(words, pixels.shape[1], pixels.shape[0])
        self.publish_words(words, image.header)
        self._deadline = time.monotonic() + self._timeout

    def _lose(self, reason: Reason) -> None:
        self._deadline = math.inf
        self._tell(self._stream.close(reason))

    def _tell(self, events: list[AnyEvent]) -> None:
        for event in msgspec.to_builtins(events):
            self._bearings.add_to([event], event["width"], event["height"])
            self.publish_event(event, self._header)


def main() -> int:
    return run(Reader)


if __name__ == "__main__":
    sys.exit(main())
