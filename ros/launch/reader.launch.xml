<launch>
  <arg name="image" default="image" description="an Image topic, or one that ends in /compressed"/>
  <arg name="params" default="$(find-pkg-share streamspot_ros)/config/reader.yaml"/>
  <node pkg="streamspot_ros" exec="reader" output="screen">
    <param from="$(var params)"/>
    <remap from="image" to="$(var image)"/>
  </node>
</launch>
