"""The types of vision_msgs 4, of which there is no wheel. They refuse unknown fields and wrong
types as ROS's do, and travel as JSON in a String."""

import json

from geometry_msgs.msg import PoseWithCovariance
from rclpy.node import Node
from std_msgs.msg import Header, String


def message(**fields):
    class Message:
        def __init__(self, **given):
            for name, value in ({name: kind() for name, kind in fields.items()} | given).items():
                setattr(self, name, value)

        def __setattr__(self, name, value):
            assert isinstance(value, fields[name]), name
            super().__setattr__(name, value)

        def get_fields_and_field_types(self):
            return fields

    return Message


Point2D = message(x=float, y=float)
Pose2D = message(position=Point2D, theta=float)
BoundingBox2D = message(center=Pose2D, size_x=float, size_y=float)
ObjectHypothesis = message(class_id=str, score=float)
ObjectHypothesisWithPose = message(hypothesis=ObjectHypothesis, pose=PoseWithCovariance)
Detection2D = message(header=Header, results=list, bbox=BoundingBox2D, id=str)
Detection2DArray = message(header=Header, detections=list)


def _plain(value):
    if hasattr(value, "tolist"):
        return value.tolist()
    return {name: getattr(value, name) for name in value.get_fields_and_field_types()}


def _create_publisher(node, kind, *arguments, create=Node.create_publisher, **options):
    if kind is not Detection2DArray:
        return create(node, kind, *arguments, **options)
    publisher = create(node, String, *arguments, **options)
    send = publisher.publish
    publisher.publish = lambda words: send(String(data=json.dumps(words, default=_plain)))
    return publisher


Node.create_publisher = _create_publisher
