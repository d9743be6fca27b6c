"""Number plates in the styles of Europe, the Americas and Asia."""

import cv2
import numpy as np

from streamspot.geometry import Pixels
from streamspot.training.data.shards import FontKind
from streamspot.training.synthesis.canvas import Canvas, Colour, Patch, any_colour, near, scaled
from streamspot.training.synthesis.glyphs import CAP_HEIGHT
from streamspot.training.synthesis.rng import Rng
from streamspot.training.synthesis.texts import filled
from streamspot.training.synthesis.typeset import Style, Typesetter

# Patterns as in texts.py. `*` is a crest, a seal or a sticker, which reads as a space.
LONG = (  # noqa: SIM905
    "@*@@ 9999|@@*@@ 999|@@@*@ 99|@@*@ 9999|@@99 @@@|@999 @@@|@@-999-@@|@@*999@@|@@ 999@@|9999 @@@|"
    "99-@@@-9|9-@@@-99|@@-99-@@|9-@@@-999|@@*999999|@@ 99999|@@@*9999@|@@ 9@999|9@9*9999|@@@ 999|"
    "@@@-999|@@@ 99@|@@*9999-@@|@@ 9999 @@|@@ 99 @@@|99 @@@ 999|99-@-99999|@*99999@|@@@-9999|"
    "@@@9@99|@@ 99 @@ 9999|99@-999.99|@999@@ 99|9999 @@ 99|@@*@@*99|???????|??? ????"
).split("|")
TALL = (  # noqa: SIM905
    "9@@@999|@@@*9999|@@@-9999|@@@ 9999|999*@@@|@@@*999|999 @@@|@@9*@9@|@99*@@@|9@@*999|@@*99999|"
    "@@@@99|999*9999|9@99999|??????|???????|???*???|???*????|????*???|*??????|*?????|?????*|@@@@@@@"
).split("|")
TWO_ROWS = (
    "99-@9\n999.99",
    "99@\n999.99",
    "@@99\n@@@",
    "@@*@@\n9999",
    "@@@\n9999",
    "@@ 99\n@@ 9999",
)
WHITE, BLACK, YELLOW, BLUE = (235, 235, 230), (25, 25, 28), (235, 195, 40), (20, 55, 160)
RED, GREEN, NAVY = (165, 25, 35), (20, 95, 55), (20, 30, 90)
LONG_COLOURS = [(WHITE, BLACK)] * 7 + [(YELLOW, BLACK)] * 2 + [((150, 150, 150), BLACK)] * 2
TALL_COLOURS = [(WHITE, ink) for ink in (NAVY, NAVY, NAVY, BLACK, BLACK, RED, GREEN, BLUE)]
RARE_COLOURS = [(BLACK, WHITE), (BLUE, WHITE), (RED, WHITE), (GREEN, WHITE), (YELLOW, NAVY)]
RARE_COLOURS += [(WHITE, RED), (BLACK, YELLOW)]
SURROUND = 12  # of the vehicle, around the plate
PITCH_SAMPLE = "H08A"  # characters of the usual width


def plate(typesetter: Typesetter, rng: Rng) -> Patch:
    """Long plates have bands at their ends. Tall ones have a picture, and print above and below."""
    tall = rng.random() < 0.45
    pattern = rng.choice(TALL if tall else LONG if rng.random() < 0.9 else TWO_ROWS)
    ground, colour = (
        near(each, 16, rng)
        for each in rng.choice(
            RARE_COLOURS if rng.random() < 0.14 else TALL_COLOURS if tall else LONG_COLOURS
        )
    )
    texts = filled(pattern, rng).split("\n")
    rows = _lettering(typesetter, texts, tall, rng)
    left_band, right_band = (
        rng.uniform(11, 18) * (not tall and rng.random() < share) for share in (0.65, 0.15)
    )
    side, pitch = rng.uniform(2, 11), CAP_HEIGHT + rng.uniform(4, 9)
    headed = tall or rng.random() < 0.25
    above = rng.uniform(11, 20) if headed else rng.uniform(3, 8)
    below = rng.uniform(9, 19) if tall else rng.uniform(3, 8)
    widest = max(ink.shape[1] for ink, _ in rows)
    left, top = SURROUND + left_band + side, SURROUND + above
    right, bottom = left + widest + side + right_band, top + pitch * (len(rows) - 1) + CAP_HEIGHT
    edges = SURROUND, SURROUND, right, bottom + below

    canvas = Canvas(right + SURROUND, edges[3] + SURROUND, near([rng.uniform(0, 200)] * 3, 25, rng))
    canvas.fill(*edges, ground)
    if tall and rng.random() < 0.7:
        _picture(canvas, typesetter, rng)
    for start, width in ((SURROUND, left_band), (right - right_band, right_band)):
        if width:
            _band(canvas, typesetter, start, width, edges[3], rng)
    if headed:
        heading = rng.choice([colour, colour, any_colour(rng, 0, 200)])
        if rng.random() < 0.25:
            canvas.fill(SURROUND, SURROUND, right, top - 3, heading)
            heading = ground
        _caption(canvas, typesetter, SURROUND + 1, above - 3, heading, rng)
    if tall:
        _caption(canvas, typesetter, bottom + 2, below - 3, colour, rng)
        for x in (SURROUND + 3, right - 19):
            if rng.random() < 0.45:
                y = rng.choice([SURROUND + 1, bottom + 2])
                canvas.fill(x, y, x + 16, y + min(above, below) - 3, any_colour(rng))
                canvas.small_print(scaled(typesetter.any_line(rng), 8, 1, 14), x + 1, y, BLACK)
    if rng.random() < 0.7:
        canvas.outline(edges, rng.randint(0, 2), colour, rng.randint(1, 2))
    if rng.random() < 0.5:  # a holder, at times with a dealer's name
        canvas.outline(edges, -2, rng.choice([BLACK, WHITE]), rng.randint(2, 6))
        if rng.random() < 0.4:
            _caption(canvas, typesetter, edges[3] + 2, 7, any_colour(rng, 100), rng)

    relief = rng.choice([-1, 1]), rng.choice([-1, 1, 1]), rng.uniform(-0.4, 0.7)
    for row, ((ink, emblems), text) in enumerate(zip(rows, texts, strict=True)):
        x, y = left + (widest - ink.shape[1]) / 2, top + row * pitch - 3
        for start, width in emblems:
            _emblem(canvas, typesetter, x + start, y + 3, width, colour, rng)
        if relief[2] > 0:
            canvas.paint(ink, x + relief[0], y + relief[1], (0, 0, 0), relief[2])
            canvas.paint(ink, x - relief[0], y - relief[1], (255, 255, 255), relief[2])
        canvas.paint(ink, x, y, colour, rng.uniform(0.8, 1))
        canvas.label(ink, x, y, " ".join(text.replace("*", " ").split()))
    _bolts(canvas, edges, tall, rng)
    if rng.random() < 0.4:
        canvas.wash(near((110, 100, 85), 40, rng), rng.uniform(0.1, 0.6), rng.randint(2, 9), rng)
    if rng.random() < 0.25:  # the shadow of the boot's lid
        shade = np.full((round(top + rng.uniform(-4, 18)), canvas.width), 255, np.uint8)
        canvas.paint(shade, 0, 0, (0, 0, 10), rng.uniform(0.25, 0.65))
    return canvas.patch()


def _lettering(
    typesetter: Typesetter, texts: list[str], tall: bool, rng: Rng
) -> list[tuple[Pixels, list[tuple[int, int]]]]:
    """Each row's ink, and the start and width of the room for each of its emblems."""
    kind: FontKind = "plate" if rng.random() < 0.68 else "letters"
    font = typesetter.font_for("".join(texts).replace("*", "") + PITCH_SAMPLE, kind, rng)
    style = Style(
        font, rng.randint(-2, 2) if kind == "plate" else rng.randint(0, 4), rng.randint(-2, 9)
    )
    pitch = CAP_HEIGHT * (rng.uniform(0.4, 0.6) if tall else rng.uniform(0.52, 0.85))
    stretch = min(pitch / (typesetter.length(PITCH_SAMPLE, style) / len(PITCH_SAMPLE)), 1.25)
    rows = []
    for text in texts:
        pieces: list[Pixels] = []
        emblems = []
        for index, group in enumerate(text.split("*")):
            if index:
                width = rng.randint(9, 24)
                emblems.append((sum(piece.shape[1] for piece in pieces) + 2, width - 4))
                pieces.append(np.zeros((CAP_HEIGHT + 6, width), np.uint8))
            if group:
                ink = typesetter.capitals(group, style)
                if stretch < 0.62:  # or upright strokes would be thinner than level ones
                    ink = np.asarray(cv2.dilate(ink, np.ones((1, 2), np.uint8)))
                pieces.append(scaled(ink, len(ink), stretch))
        rows.append((np.hstack(pieces), emblems))
    return rows


def _emblem(
    canvas: Canvas, typesetter: Typesetter, x: float, y: float, width: int, ink: Colour, rng: Rng
) -> None:
    colour = rng.choice([ink, any_colour(rng), any_colour(rng, 60, 200)])
    kind, middle = rng.random(), round(x + width / 2)
    if kind < 0.3:  # two seals
        for level in (0.24, 0.76):
            centre, radius = (middle, round(y + level * CAP_HEIGHT)), min(width // 2, 6)
            cv2.circle(canvas.pixels, centre, radius, any_colour(rng, 70), -1, cv2.LINE_AA)
            cv2.circle(
                canvas.pixels, centre, rng.randint(1, radius), any_colour(rng), 1, cv2.LINE_AA
            )
    elif kind < 0.42:
        centre = middle, round(y + CAP_HEIGHT / 2)
        cv2.circle(canvas.pixels, centre, rng.randint(1, 3), colour, -1, cv2.LINE_AA)
    else:
        height = rng.uniform(9, 26)
        top = y + (CAP_HEIGHT - height) * rng.uniform(0.2, 0.8)
        shape = scaled(_figure(typesetter, rng), height, 2, width)
        canvas.paint(shape, x, top, colour)
        if rng.random() < 0.5:
            inner = scaled(_figure(typesetter, rng), 0.6 * height, 2, 0.6 * width)
            canvas.paint(inner, x + 0.2 * width, top + 0.2 * height, any_colour(rng))


def _figure(typesetter: Typesetter, rng: Rng) -> Pixels:
    """A shield, a map's outline or a symbol."""
    kind = rng.random()
    if kind < 0.35 and (symbol := typesetter.any_symbol(rng)) is not None:
        return symbol
    outline = np.array([[0, 0], [31, 0], [31, 20], [16, 31], [0, 20]])
    if kind < 0.75:
        turns = np.linspace(0, 2 * np.pi, rng.randint(5, 14), endpoint=False)
        reach = np.array([[rng.uniform(6, 16)] for _ in turns])
        outline = 16 + reach * np.column_stack([np.cos(turns), np.sin(turns)])
    return np.asarray(cv2.fillPoly(np.zeros((32, 32), np.uint8), [outline.astype(np.int32)], 255))


def _picture(canvas: Canvas, typesetter: Typesetter, rng: Rng) -> None:
    canvas.wash(any_colour(rng, 70), rng.uniform(0.2, 0.8), rng.randint(2, 4), rng)
    for _ in range(rng.randint(0, 2)):
        shape = scaled(_figure(typesetter, rng), rng.uniform(20, 55), rng.log_uniform(0.6, 3))
        x, y = rng.uniform(0, canvas.width - shape.shape[1]), rng.uniform(10, canvas.height - 35)
        canvas.paint(shape, x, y, any_colour(rng, 50), rng.uniform(0.2, 0.65))


def _band(
    canvas: Canvas, typesetter: Typesetter, x: float, width: float, bottom: float, rng: Rng
) -> None:
    canvas.fill(x, SURROUND, x + width, bottom, near(BLUE, 22, rng))
    centre = round(x + width / 2), SURROUND + 11
    cv2.circle(canvas.pixels, centre, round(width / 3), near((150, 150, 90), 40, rng), 1)
    country = filled(rng.choice(["@", "@@"]), rng)
    ink = typesetter.capitals(country, Style(typesetter.font_for(country, "letters", rng), 0))
    ink = scaled(ink, rng.uniform(9, 14), 1, width - 2)
    canvas.small_print(ink, x + (width - ink.shape[1]) / 2, bottom - len(ink) - 3, WHITE)


def _caption(
    canvas: Canvas, typesetter: Typesetter, y: float, room: float, colour: Colour, rng: Rng
) -> None:
    height = room * rng.uniform(0.7, 1)
    ink = scaled(typesetter.any_line(rng), height, rng.uniform(1, 1.8), 0.6 * canvas.width)
    canvas.small_print(ink, (canvas.width - ink.shape[1]) / 2, y + room - height, colour)


def _bolts(canvas: Canvas, edges: tuple[float, ...], tall: bool, rng: Rng) -> None:
    left, top, right, bottom = edges
    inset = (right - left) * rng.uniform(0.03, 0.25)
    levels = [top + 5, bottom - 5] if tall else [rng.uniform(top + 3, (top + bottom) / 2)]
    colour, radius = near([rng.uniform(20, 230)] * 3, 10, rng), rng.randint(1, 3 if tall else 2)
    for y in levels[: rng.randint(0, 2)]:
        for x in (left + inset, right - inset):
            cv2.circle(canvas.pixels, (round(x), round(y)), radius, colour, -1, cv2.LINE_AA)
