"""Events from frames that a program reads itself, here with OpenCV.

python opencv_frames.py drive.mp4
"""

import sys

import cv2

import streamspot

capture, reader = cv2.VideoCapture(sys.argv[1]), streamspot.Stream(color="bgr")
while (frame := capture.read()[1]) is not None:
    for event in reader.update(frame, capture.get(cv2.CAP_PROP_POS_MSEC) / 1000):
        print(event.type, repr(event.text))
for event in reader.close():
    print(event.type, repr(event.text))
