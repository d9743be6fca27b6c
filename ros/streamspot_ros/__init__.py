"""streamspot for ROS 2. The bridge and all that it imports run on Python 3.10, without
streamspot."""
