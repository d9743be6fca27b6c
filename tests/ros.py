"""Nodes on real rclpy, in the environments that tests/install_ros makes."""

import os
import pickle
import subprocess
import sys
from array import array
from contextlib import contextmanager
from xml.etree import ElementTree

from testbed.processes import running, wait_until
from testbed.programs import Missing
from tests.helpers import ROOT

STAND_INS = ROOT / "tests" / "ros_stand_ins"


@contextmanager
def ros_process(program, *arguments, humble=False, **options):
    """With `humble`, it has Python 3.10, pyzmq and ROS's packages. Otherwise it has ours too."""
    folder = ROOT / ".tools" / ("ros-bridge" if humble else "ros-node")
    if not (folder / "installed").exists():
        raise Missing("rclpy")
    paths = [ROOT / "ros", STAND_INS, *([] if humble else [ROOT, ROOT / "kernels", *sys.path])]
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(map(str, paths)),
        "ROS_DOMAIN_ID": str(1 + os.getpid() % 100),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",  # as the profile says
        "FASTDDS_DEFAULT_PROFILES_FILE": str(STAND_INS / "loopback.xml"),
    }
    command = [folder / "bin/python", "-m", program, "--ros-args", "--disable-external-lib-logs"]
    namespace = ["-r", f"__ns:=/test{os.getpid()}"]
    with running(*namespace, *arguments, command=command, env=environment, **options) as process:
        yield process


def launched(name, **given):
    """The program and its arguments, as `ros2 launch`, of which there is no wheel, makes them."""
    text = (ROOT / "ros" / "launch" / f"{name}.launch.xml").read_text()
    text = text.replace("$(find-pkg-share streamspot_ros)", str(ROOT / "ros"))
    for argument in ElementTree.fromstring(text).iter("arg"):
        key = argument.get("name")
        text = text.replace(f"$(var {key})", str(given.get(key, argument.get("default"))))
    node = ElementTree.fromstring(text).find("node")
    result = [f"{node.get('pkg')}.{node.get('exec')}"]
    for item in node:
        if item.tag == "remap":
            result += ["-r", f"{item.get('from')}:={item.get('to')}"]
        elif item.get("from"):
            result += ["--params-file", item.get("from")]
        else:
            result += ["-p", f"{item.get('name')}:={item.get('value')}"]
    return result


class Robot:
    """What the other nodes of a robot send and hear."""

    def __init__(self, process, node):
        self._process = process
        wait_until(lambda: process.lines or process.poll() or node.poll())
        assert process.lines, process.log + node.log

    @property
    def events(self):
        return [line for line in self._process.lines if "type" in line]

    @property
    def words(self):
        return [line for line in self._process.lines if "detections" in line]

    def publish(self, topic, kind, fields):
        if "data" in fields:
            fields = fields | {"data": array("B", bytes(fields["data"]))}
        self._process.stdin.buffer.write(pickle.dumps((topic, kind, fields)))
        self._process.stdin.flush()


@contextmanager
def robot_with(*node_arguments, humble=False):
    with (
        ros_process("robot", humble=True, stdin=subprocess.PIPE) as process,
        ros_process(*node_arguments, humble=humble) as node,
    ):
        yield Robot(process, node), node
