<launch>
  <arg name="endpoint" default="tcp://127.0.0.1:5555" description="as given to --publish"/>
  <node pkg="streamspot_ros" exec="bridge" output="screen">
    <param name="endpoint" value="$(var endpoint)"/>
  </node>
</launch>
