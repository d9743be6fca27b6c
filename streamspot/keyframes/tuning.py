"""When frames are searched and words are read again. It is chosen on filmed clips."""

# The time between keyframes, in seconds
USUAL_SECONDS = 0.2  # while the picture changes
EARLY_SECONDS = 0.1  # while a small part of it changes distinctly
FULL_SECONDS = 0.8  # between searches of the whole picture, for what came with little change
STILL_SECONDS = 4.0  # while nothing changes: in case a change was too faint to notice
TIMESTAMP_SLACK = 0.95  # of each, since timestamps jitter
FULL_ZOOM = 1.07  # a camera that has come this much nearer may have made any word legible

# Change, measured in a picture a quarter as wide
CHANGE = 14  # grey levels: above noise, below a changed letter
CHANGE_MARGIN = 20, 8  # pixels that are searched beside and above a change
WORD_ROOM, CUT_ROOM = 0.7, 5  # heights beside a known word, and one that the last search cut
DISTINCT_CHANGE, MAX_EARLY_PIXELS = 28, 250_000  # grey levels, and the area to search
MAX_CHANGED_SHARE = 0.4  # of the picture, beyond which searching its parts saves little

# The camera's motion
THUMBNAIL_SIDE = 340  # pixels at most: enough for a whole frame's motion
MIN_INLIERS = 8  # corners that agree on it
MIN_SLOW, SLOW_FLOW = 6, 0.6  # corners that move less than this, in the thumbnail's pixels
LANDMARK_CHANGE = 0.2  # of the change that a shift by one of those pixels would make
# A cut changes most of the picture, and leaves it unlike the one before.
CUT_DIFFERENCE = 12  # grey levels, in the median
CUT_CORRELATION = 0.45

# Moving a word's box. A difference is the mean square between two standardised templates.
FLOW_SIDE = 700  # pixels at most: finer flow costs more than it gains
UNMOVED = 0.1  # up to this difference, the word is where the camera took it
# Something that passes in front drags the flow along. So the word must match its template where
# the flow leads, and more closely if it has stood still until now.
MOVES_ON, SETS_OFF = 0.8, 0.25
STANDING_FRAMES = 3
NEAR = 0.1  # word heights: a smaller shift is noise
MAX_CHANGE = 0.35  # in any letter's block: beyond it, the word is read again
MAX_FINE_CHANGE = 0.04  # the same for digits and in still pictures, unless the noise is more

# Reading a word again
MIN_READINGS = 3  # before it is trusted: a false box seldom lasts longer
LEGIBLE = 0.2  # the confidence below which it waits for the next keyframe
ILLEGIBLE = 0.1  # and below which it is given up after ILLEGIBLE_TRIES
DOUBTFUL_TRIES, ILLEGIBLE_TRIES = 24, 6  # more of the same view will not settle it
SETTLED_SECONDS = 1.0  # between readings of a settled word that looks the same
RESTING_SECONDS = 0.35  # and of one that was given up
HEIGHTS = (1.1, 1.2, 1.0)  # of its box, in turn: the same box would repeat its mistake
MIN_FIT = 0.8  # the share of a detection and a cached box that must overlap, to skip the reading
MIN_OVERLAP = 0.3  # of the smaller of the two, to be the same word
MIN_RESCUED_CONFIDENCE = 0.5  # of a word that the detector missed, read in its old place

# Edges. A word may be cut between two letters, so a gap at the frame's edge proves nothing.
EDGE_GAP = 0.3  # word heights
TOUCHING_GAP = 0.03  # this near to the edge, a word is taken to be cut
END_ROOM = 0.6  # word heights beyond a word's end, in which a cover is looked for
END_CHANGE = 0.3  # of the word's own spread of grey, within two frames
EDGE_SHIFT = 0.15  # word heights: a cut word that has moved further may show more of itself
ZONE_MARGIN = 0.06  # of the frame: searched around a zone, for words across its border
