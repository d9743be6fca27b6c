"""The kernels that move boxes and filters, against what they must come to."""

import cv2
import numpy as np
import pytest

from streamspot.geometry import areas, intersections, overlaps, quads_of
from streamspot.tracking.kalman import BoxFilters
from streamspot_kernels.motion import points_on, shifted, transformed, unmoved_corners
from streamspot_kernels.planes import signed_planes
from streamspot_kernels.templates import changes_from, end_changes, templates_of
from testbed.scenes import backdrop
from tests.references import random_boxes

SEEDS = pytest.mark.parametrize("seed", range(5))


def similarity(chance):
    matrix = cv2.getRotationMatrix2D((90, 40), chance.uniform(-5, 5), chance.uniform(0.93, 1.07))
    matrix[:, 2] += chance.uniform(-20, 20, 2)
    return matrix.astype(np.float32)


@SEEDS
def test_a_box_moves_with_the_camera_and_with_its_points_as_its_corners_do(seed):
    chance = np.random.default_rng(seed)
    boxes, matrix = random_boxes(chance, 9, 300, 200), similarity(chance)
    moved = transformed(boxes, matrix)
    np.testing.assert_allclose(quads_of(moved), cv2.transform(quads_of(boxes), matrix), atol=0.01)
    flowed = shifted(boxes, points_on(moved) - points_on(boxes))
    np.testing.assert_allclose(flowed[:, :4], moved[:, :4], rtol=0.01, atol=0.01)


def test_one_end_that_is_dragged_along_neither_moves_nor_grows_a_box():
    box, shifts = np.array([[50, 50, 80, 20, 0]], np.float32), np.zeros((3, 2), np.float32)
    shifts[2] = 9, 2
    assert (shifted(box, shifts) == box).all()


@SEEDS
def test_overlaps_are_parts_of_the_smaller_or_the_larger_box(seed):
    boxes = random_boxes(np.random.default_rng(seed), 12, 60, 60)
    sizes, shared = areas(quads_of(boxes)), intersections(quads_of(boxes), quads_of(boxes))
    for larger, size in enumerate([np.minimum, np.maximum]):
        expected = shared / size(sizes[:, None], sizes)
        np.testing.assert_allclose(overlaps(boxes, boxes, bool(larger)), expected, atol=1e-3)


@SEEDS
def test_filters_learn_a_steady_motion_under_a_moving_camera(seed):
    chance, filters = np.random.default_rng(seed), BoxFilters()
    boxes, speeds = random_boxes(chance, 4, 300, 200), chance.uniform(-3, 3, (4, 2))
    filters.add(boxes)
    for _ in range(30):
        shift = np.c_[np.eye(2), chance.uniform(-20, 20, 2)].astype(np.float32)
        boxes = transformed(boxes, shift)
        boxes[:, :2] += speeds
        filters.predict(1 / 30, shift)
        predicted = filters.boxes()
        filters.update(np.arange(4), boxes, np.ones(4, np.float32))
    np.testing.assert_allclose(predicted, boxes, atol=0.1)


@pytest.mark.parametrize("shape", [(1, 1), (32, 64), (45, 33)])
def test_planes_are_the_padded_image_less_128(shape):
    image = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
    padded = np.pad(image, [(0, 64 - shape[0]), (0, 64 - shape[1]), (0, 0)])
    assert (signed_planes(image, 64, 64)[0].transpose(1, 2, 0) == padded.astype(int) - 128).all()


def test_a_change_is_found_where_it_is():
    before = np.ascontiguousarray(backdrop((200, 100))[..., 0])
    boxes = np.array([[100, 100, 96, 20, 0], [260, 100, 96, 20, 0], [260, 40, 96, 20, 0]], "f")
    after = before.copy()
    after[40:60, 50:56] = 255  # in the middle of the first, in a picture half as wide
    after[40:60, 155:160] = 0  # and just beyond the end of the second
    means, worst = changes_from(templates_of(before, boxes), after, boxes)
    assert worst[0] > 2 * means[0] > 0.2 and worst[1] < 0.01 and worst[2] == 0
    ends, _ = end_changes(after, boxes, before, boxes, 0.6)
    assert ends[0] == ends[2] == 0 and ends[1] > 1
    corners = np.array([[53, 50], [20, 20], [120, 70], [199, 50]], np.float32)
    assert unmoved_corners(before, after, corners, 0.2) == 3
