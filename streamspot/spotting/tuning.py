"""The spotter's tuning, chosen on validation photos. A height is that of the word's box."""

import math

# Detecting
SCORE_THRESHOLD = 0.45  # a cell's score from which it belongs to a word
MIN_HEIGHT = 5  # pixels: lower boxes cannot be read
# Letters too large for the network are found in copies of the image, each a quarter as wide.
SHRINK = 4
MIN_SHRUNK_SIDE = 96  # pixels: a smaller copy has no room for a large word
MIN_SHRUNK_HEIGHT = 18  # pixels in a copy: lower words are found in the larger one

# Searching parts of an image
CELL = 8  # pixels: the unit in which parts are marked, and one score of the gate's copy
CONTEXT = 16  # pixels around a part that the detector sees too
# The gate, which runs the detector on a copy of half the size. Heights are in its pixels.
GATE_THRESHOLD = 0.01  # a score there from which the image itself is searched
MIN_DETAIL = 20  # grey levels: with less, a cell has no letter that the copy would miss
GATE_MARGIN = 1  # cells around such a one that are searched too
MIN_GATE_HEIGHT = 24  # lower words are read only in the image itself
OUTRIGHT_HEIGHT, OUTRIGHT_SCORE = 32, 0.8  # from which a word is not looked for again
TINY_HEIGHT, TINY_SCORE = 11, 0.6  # of a word in the image itself that calls for a full search
MIN_GATED_AREA = 400 * 400  # pixels: in less, the gate saves nothing
MAX_DETAILED = 0.3  # nor does it where more than this share lies near fine detail

# Joining a word's pieces. Each piece's box reaches on into its word; two words' hardly meet.
PIECE_OVERLAP = 0.35  # heights, along the line
PIECE_OFFSET = 0.3  # heights, across it
PIECE_GROWTH = 1.5  # the ratio of their heights
PIECE_TURN = 0.3  # radians between their axes

# Reading. Confidences are chances that the text is right.
MIN_CONFIDENCE = 0.3  # of a word that is reported
SURE_READING = 0.8  # a word this sure is not read in another way
CLEAR = 0.9  # leaves little doubt: the later stages ask less of such a word
WORTH_A_SECOND_LOOK = 0.08  # under this, no other box helps
TALLER = 1.2  # the second look's box, in heights: the detector often clips a word
SURE_DIRECTION = 0.85  # with less, the word is also read the other way round
UPRIGHT_BONUS = 1.5  # upside-down words are rare, and many words are valid both ways
# A space under SURE_SPACE is dropped if the characters beside it are no further apart than this
# share of the line's median pitch. Wide and narrow letters blur that unless all stand far apart.
SURE_SPACE, SPACE_PITCH, WIDE_SPACE_PITCH = 0.9, 0.85, 1.2
WIDE_PITCH = 7  # steps, which is about one height
SURE_CHARACTER = 0.95  # under this, a look-alike follows the rest of its word
UNKNOWN_DOUBT = 0.25  # scales the confidence of a word with an unknown symbol, so none is reported
MAX_OVERLAP = 0.5  # of the smaller box: of two that share more, only the better reading is kept

# Reading a code's boxes again as one line. Gaps are in heights.
CODE_GAP = 0.9  # between two boxes with digits: as wide as that before a display's 1
TOUCHING_GAP = 0.12  # between such a box and any other
COLUMN_GAP = 1.5  # between the characters of a column
SIGN_ROOM = 0.8  # at each end of a number, for a sign or a last digit that its box left out
MIN_LINE_CONFIDENCE = 0.4  # for the line's words to replace those of the boxes
LINE_BONUS = 1.4  # a longer word may be this many times less sure

# Lines. These are in heights of the taller word.
LINE_GAP = 1.0  # wider than a space in any typeface
LINE_OVERLAP = 0.7
LINE_OFFSET = 0.4
LINE_HEIGHT_RATIO = 1.9  # a word without tall letters is half as high as its neighbour
LINE_TURN = math.radians(25)

# Signs. Gaps are in heights of the taller line.
SIGN_GAP = 0.9  # by layout alone: the leading of one block of text
SURFACE_GAP = 3.2  # where the pixels show one surface, as from a label's name to its small print
SIGN_HEIGHT_RATIO = 3.5
UNTESTED_GAP = 0.45  # in heights of the lower: too narrow for two panels' margins
# An edge between two panels:
MIN_EDGE = 16  # grey levels in any colour: above a codec's noise
EDGE_CONTRAST = 0.15  # of the contrast of the writing
EDGE_SHARE = 0.85  # of the gap's width, along which it must run
