<?xml version="1.0"?>
<package format="3">
  <name>streamspot_ros</name>
  <version>0.1.0</version>
  <description>The words in a camera's images, as detections and events.</description>
  <!-- ROS refuses a package without these two. -->
  <maintainer email="streamspot@example.invalid">streamspot</maintainer>
  <license>Same as streamspot</license>

  <exec_depend>launch_xml</exec_depend>
  <exec_depend>python3-zmq</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>vision_msgs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
