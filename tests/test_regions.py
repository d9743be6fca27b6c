import cv2
import numpy as np
import pytest

from streamspot.spotting.gate import detailed
from streamspot.spotting.mosaic import PAGE_WIDTH, pages_for
from streamspot.spotting.regions import Search
from streamspot.spotting.tuning import CELL, CONTEXT
from testbed.scenes import backdrop, paint_sign

SIGNS = {"Hotel": ((200, 150), 44), "Gate": ((1230, 690), 24), "Platform": ((700, 400), 11)}


def marks_of(rectangles, shape=(720, 1280)):
    marks = np.zeros([side // CELL for side in shape], bool)
    for left, top, right, bottom in (np.reshape(rectangles, (-1, 4)) // CELL).astype(int):
        marks[top : bottom + 1, left : right + 1] = True
    return marks


@pytest.fixture(scope="module")
def street():
    image = cv2.resize(backdrop((128, 72)), (1280, 720))
    for text, place in SIGNS.items():
        paint_sign(image, text, *place)
    return image


def found(spotter, image, search):
    """The sure words with their centres, and the pixels that the detector was given."""
    spotter, sizes = spotter.image_spotter, []
    run = spotter.engine.run_detector
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spotter.engine, "run_detector", lambda x: sizes.append(x.size // 3) or run(x))
        (readings,) = spotter.read(spotter.detect([image], [search]))
    return {each.text: each.box[:2] for each in readings if each.confidence > 0.5}, sum(sizes)


@pytest.mark.parametrize("seed", range(6))
def test_a_mosaics_pieces_cover_every_mark_and_keep_apart(seed):
    chance = np.random.default_rng(seed)
    corners = chance.uniform(-50, 1900, (4 * seed + 1, 2))
    sizes = np.exp(chance.uniform(2, 6.6, corners.shape))
    marks = marks_of(np.hstack([corners, corners + sizes]), (2000, 2000))
    covered = np.zeros_like(marks)
    for page in pages_for(marks):
        taken = np.zeros((page.height, PAGE_WIDTH), int)
        for left, top, width, height, x, y in page.pieces:
            covered[top // CELL :, left // CELL :][: height // CELL, : width // CELL] = True
            room = taken[y - CONTEXT : y + height + CONTEXT, x - CONTEXT : x + width + CONTEXT]
            assert room.shape == (height + 2 * CONTEXT, width + 2 * CONTEXT)
            room += 1
        assert taken.max() == 1
    assert marks.any() and covered[marks].all()


def test_only_words_in_the_rectangles_are_found_at_their_place_in_the_frame(spotter, street):
    words, pixels = found(
        spotter, street, Search(marks_of([(120, 110, 280, 190), (1180, 660, 1400, 800)]))
    )
    assert set(words) == {"Hotel", "Gate"} and pixels < 0.2 * 1280 * 720
    for text, centre in words.items():
        np.testing.assert_allclose(centre, SIGNS[text][0], atol=6)
    assert found(spotter, street, Search(marks_of([]))) == ({}, 0)


def test_rectangles_that_cover_most_of_the_frame_cost_one_full_search(spotter, street):
    words, pixels = found(spotter, street, Search(marks_of([(0, 0, 1280, 640)])))
    assert set(words) == {"Hotel", "Platform"} and pixels <= found(spotter, street, Search())[1]


def test_the_gate_passes_small_and_large_words_and_skips_the_rest(spotter, street, monkeypatch):
    monkeypatch.setattr("streamspot.spotting.gate.TINY_HEIGHT", 0)
    image = paint_sign(street.copy(), "EXIT", (950, 180), 130)
    words, pixels = found(spotter, image, Search(gated=True))
    assert set(words) == {*SIGNS, "EXIT"} and pixels < 0.6 * 1280 * 720
    assert set(found(spotter, image, Search(marks_of([(500, 0, 1280, 600)]), gated=True))[0]) == {
        "EXIT",
        "Platform",
    }


def test_a_tiny_word_that_the_gate_lets_through_calls_for_a_full_search(
    spotter, street, monkeypatch
):
    monkeypatch.setattr("streamspot.spotting.gate.TINY_HEIGHT", 16)
    (gated, pixels), (full, _) = (found(spotter, street, Search(gated=g)) for g in (True, False))
    assert pixels > 1280 * 720
    np.testing.assert_array_equal(gated["Platform"], full["Platform"])


def test_fine_detail_marks_small_letters_and_not_a_straight_edge():
    image = np.full((61, 203, 3), 90, np.uint8)
    image[:, 150:] = 250
    cv2.putText(image, "Exit 12", (20, 35), cv2.FONT_HERSHEY_SIMPLEX, 0.3, (250,) * 3)
    marks = detailed(image)
    assert marks[32 // CELL, 30 // CELL] and not marks[:, 100 // CELL :].any()
