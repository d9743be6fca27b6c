"""ROS 2's message definitions through `rosbags`, with a stand-in for rclpy, which pip lacks.

Everything that the node publishes is serialised to CDR and back.
"""

import sys
from functools import partial
from types import SimpleNamespace

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

# The fields of vision_msgs 4, which rosbags does not bring.
VISION_MSGS = {
    "Point2D": "float64 x; float64 y",
    "Pose2D": "Point2D position; float64 theta",
    "BoundingBox2D": "Pose2D center; float64 size_x; float64 size_y",
    "ObjectHypothesis": "string class_id; float64 score",
    "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis; "
    "geometry_msgs/PoseWithCovariance pose",
    "Detection2D": "std_msgs/Header header; ObjectHypothesisWithPose[] results; "
    "BoundingBox2D bbox; string id",
    "Detection2DArray": "std_msgs/Header header; Detection2D[] detections",
}
STORE = get_typestore(Stores.ROS2_JAZZY)
for name, fields in VISION_MSGS.items():
    STORE.register(get_types_from_msg(fields.replace("; ", "\n"), f"vision_msgs/msg/{name}"))


def make(name, **given):
    """A message with defaults for the other fields, as rclpy's classes have."""
    name = name if "/msg/" in name else name.replace("/", "/msg/")
    defaults = {field: _default(*kind) for field, kind in STORE.fielddefs[name][1]}
    return STORE.types[name](**defaults | given)


def _default(kind, detail):
    if kind == Nodetype.BASE:
        return "" if detail[0] == "string" else 0
    if kind == Nodetype.NAME:
        return make(detail)
    return np.zeros(detail[1]) if kind == Nodetype.ARRAY else []


class Node:
    def __init__(self, _):
        self.published = []

    def declare_parameter(self, _, default):
        return SimpleNamespace(value=default)

    def create_subscription(self, _kind, _topic, callback, _quality):
        self.callback = callback

    def create_publisher(self, *_):
        def publish(message):
            wire = STORE.serialize_cdr(message, message.__msgtype__)
            self.published.append(STORE.deserialize_cdr(wire, message.__msgtype__))

        return SimpleNamespace(publish=publish)


def stand_in_ros(monkeypatch):
    modules = {
        "rclpy": {},
        "rclpy.executors": {"ExternalShutdownException": Exception},
        "rclpy.node": {"Node": Node},
        "rclpy.qos": {"QoSProfile": dict, "ReliabilityPolicy": SimpleNamespace(BEST_EFFORT=2)},
        "sensor_msgs.msg": {"Image": partial(make, "sensor_msgs/Image")},
        "vision_msgs.msg": {name: partial(make, f"vision_msgs/{name}") for name in VISION_MSGS},
    }
    for name, members in modules.items():
        monkeypatch.setitem(sys.modules, name, SimpleNamespace(**members))
    return SimpleNamespace(make=make)
