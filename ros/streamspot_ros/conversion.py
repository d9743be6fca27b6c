"""streamspot's messages, as decoded JSON, turned into ROS's."""

import json
import math
from typing import Any

from std_msgs.msg import Header, String
from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesisWithPose

Json = dict[str, Any]


def event_message(event: Json, header: Header) -> String:
    stamp = {"sec": header.stamp.sec, "nanosec": header.stamp.nanosec}
    stamped = event | {"header": {"stamp": stamp, "frame_id": header.frame_id}}
    return String(data=json.dumps(stamped, ensure_ascii=False))


def detections_message(words: list[Json], header: Header) -> Detection2DArray:
    return Detection2DArray(header=header, detections=[_detection(word, header) for word in words])


def centre_of(word: Json) -> tuple[float, float]:
    xs, ys = zip(*word["quad"], strict=True)
    return sum(xs) / 4, sum(ys) / 4


def _detection(word: Json, header: Header) -> Detection2D:
    result = ObjectHypothesisWithPose()
    result.hypothesis.class_id, result.hypothesis.score = word["text"], float(word["confidence"])
    if bearing := word.get("bearing"):
        # An optical frame has x to the right and y down: turn about y, then about the new x.
        pan, tilt = (math.radians(bearing[angle]) / 2 for angle in ("azimuth", "elevation"))
        turn = result.pose.pose.orientation
        turn.x, turn.y = math.cos(pan) * math.sin(tilt), math.sin(pan) * math.cos(tilt)
        turn.z, turn.w = -math.sin(pan) * math.sin(tilt), math.cos(pan) * math.cos(tilt)
    detection = Detection2D(header=header, id=str(word["id"]), results=[result])
    first, second, third, _ = word["quad"]
    box = detection.bbox
    box.center.position.x, box.center.position.y = centre_of(word)
    # ROS counts angles counterclockwise, and an image's y runs downwards.
    box.center.theta = math.atan2(first[1] - second[1], second[0] - first[0])
    box.size_x, box.size_y = math.dist(first, second), math.dist(second, third)
    return detection
