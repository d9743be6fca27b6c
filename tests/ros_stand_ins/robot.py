"""The rest of a robot, on rclpy. It publishes what is pickled to its stdin, and prints the
`words` and `events` of its namespace."""

import json
import os
import pickle
import sys
import threading
import time

import rclpy
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs import msg
from std_msgs.msg import String

rclpy.init()
node, publishers = rclpy.create_node("robot"), {}


def show(message):
    print(json.dumps(json.loads(message.data)), flush=True)


def publish(topic, kind, fields):
    message = getattr(msg, kind)()
    for path, value in fields.items():
        *parents, name = path.split(".")
        part = message
        for parent in parents:
            part = getattr(part, parent)
        setattr(part, name, value)
    if topic not in publishers:
        publishers[topic] = node.create_publisher(type(message), topic, qos_profile_sensor_data)
    publishers[topic].publish(message)


def serve():
    while not all(subscription.get_publisher_count() for subscription in subscriptions):
        time.sleep(0.01)
    print('{"ready": true}', flush=True)
    try:
        while True:
            publish(*pickle.load(sys.stdin.buffer))
    finally:
        os._exit(1)


subscriptions = [node.create_subscription(String, name, show, 1000) for name in ("events", "words")]
threading.Thread(target=serve, daemon=True).start()
rclpy.spin(node)
