"""Numba kernels for text spotting: RoIRotate, greedy CTC, box decoding and overlaps.

A box is (centre x, centre y, width, height, angle). Pixel `i` covers [i, i + 1), y points down,
and the angle is the direction of reading, clockwise from the x axis, in radians.
"""
