"""What the reader and the bridge share: their topics, their parameters and their main loop."""

import signal
from collections.abc import Callable
from typing import Any, TypeVar

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.duration import Duration
from rclpy.executors import Executor, SingleThreadedExecutor
from rclpy.logging import get_logger
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import Header, String
from vision_msgs.msg import Detection2DArray

from streamspot_ros.conversion import Json, detections_message, event_message

T = TypeVar("T")

STEP_SECONDS, FLUSH_SECONDS, COMPLAINT_SECONDS = 0.1, 1, 10
KEPT_WORDS, KEPT_EVENTS = 10, 1000
KINDS = {bool: "true or false", float: "a number", str: "text in quotes", list: "texts in quotes"}


class WordsNode(Node):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._words = self.create_publisher(Detection2DArray, "words", KEPT_WORDS)
        self._events = self.create_publisher(String, "events", KEPT_EVENTS)

    def option(self, name: str, default: T) -> T:
        """A parameter of its default's type. ROS alone would refuse 5 for 5.0, in a traceback."""
        descriptor = ParameterDescriptor(read_only=True, dynamic_typing=True)
        value: Any = self.declare_parameter(name, default, descriptor).value
        kind = type(default)
        if kind is float and type(value) is int:
            value = float(value)
        if kind is list and type(value) is str:
            value = [value]
        if type(value) is not kind or (kind is list and any(type(v) is not str for v in value)):
            raise ValueError(f"{name}: expected {KINDS[kind]}, not {value}")
        return value

    def publish_words(self, words: list[Json], header: Header) -> None:
        self._words.publish(detections_message(words, header))

    def publish_event(self, event: Json, header: Header) -> None:
        self._events.publish(event_message(event, header))

    def complain(self, line: str) -> None:
        self.get_logger().error(line, throttle_duration_sec=COMPLAINT_SECONDS)

    def step(self, executor: Executor) -> None:
        """Waits up to STEP_SECONDS for work, and does it."""
        raise NotImplementedError

    def close(self) -> None:
        """A subclass first loses the words that are in view."""
        self._events.wait_for_all_acked(Duration(seconds=FLUSH_SECONDS))


def run(make_node: Callable[[], WordsNode]) -> int:
    # rclpy's own handlers would shut ROS down before the last `lost` events are out.
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: signals.append(number))
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        node = make_node()
    except Exception as error:
        get_logger("streamspot").fatal(" ".join(str(error).split()))
        return 2 if isinstance(error, ValueError) else 1
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    try:
        while not signals:
            node.step(executor)
    finally:
        node.close()
        node.destroy_node()
        rclpy.shutdown()
    return 0
