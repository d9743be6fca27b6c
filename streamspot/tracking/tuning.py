"""How words are followed, and when they cause events. It is chosen on filmed clips.

A height is that of the word's box, and a likeness is that of two texts, from 0 to 1.
"""

# Motion. Each pair is for the centre, then for size and angle, in units of JITTER.
JITTER = 0.08  # heights: the error of a detected centre
FIRST_SPEED = (120.0, 6.0)  # the spread of a new word's speed, per second
ACCELERATION = (2500.0, 30.0)  # the variance that the speed gains in a second
DRIFT = (25.0, 3.0)  # the variance that the value gains in a second, from errors in camera motion
MAX_STEP_SECONDS = 2.0  # a longer gap between frames says nothing more about motion
STANDING_SPEED = 1.0  # heights a second, above the jitter of a word that stands still

# Matching: which readings a track may take
MIN_REACH = 2.5  # heights from its predicted place, for the same text
REACH_SPREADS = 4  # or this many standard deviations of that place, if that is further
MAX_LEAP = 0.2  # of the frame's longer side, for a new word, whose speed is not known
SAME_TEXT = 0.7  # the likeness that counts as the same text
SIMILAR_TEXT, SIMILAR_SPREADS = 0.45, 3  # a misreading must lie within these standard deviations
IN_PLACE = 0.55  # heights, within which any text will do, since a sign may change
MAX_GROWTH = 0.7  # the logarithm of the ratio of their heights: a factor of two
MAX_TURN = 0.75  # the sine of the angle between them
# Matching: what a pair costs, roughly as a negative log likelihood
MAX_COST = 12.0  # that of leaving both unpaired
MIN_SPREAD = 0.15  # heights: the detector's own error
TEXT_COST, SURE_TEXT_COST = 2, 4  # for wholly unlike texts: always, and times the confidence
ANNOUNCED_BONUS = 1.5  # so that a double does not take an announced word's readings
START_CONFIDENCE = 0.3  # weaker readings only continue a track

# Covered words
COVER_CONTRAST = 0.2  # of the writing's own: by this much, a cover differs from the word's surface
COVERED_SHARE = 0.1  # of the word's length
OPEN_SECONDS = 0.8  # for which such a text has to last
PART_LIKENESS = 0.6  # to a stretch of a known word, for a reading to be a piece or a double of it
DOUBLE_OVERLAP = 0.4  # of the smaller box

# The vote
MAX_SPELLINGS = 8
PIECE_WEIGHT = 0.05  # of a piece of a much longer reading that is about as sure
NO_TEXT_VOTES = 1.0  # so that a few weak readings are not unanimous
VOTE_CALIBRATION = (-1.26, 0.52, 2.68)  # from `benchmarks.tracking --fit`, on pans and approaches

# `appeared` comes at once when sure, and after a wait for a better view when less so.
SURE_AT_ONCE, SURE_AFTER_WAIT, WAIT_SECONDS = 0.8, 0.6, 0.5
GROWTH = 1.15  # in height, which starts the wait again, as a new leader in the vote does
READING_SECONDS = 0.75  # on a slow source, the frames of this long are enough readings
NEIGHBOUR_CONFIDENCE = 0.4  # of a word that is not yet announced, to count in a line

# `changed` needs a new text that lasts.
CHANGE_SECONDS = 0.15

# `lost`
UNSEEN_SECONDS = 1.25  # so that a word behind a passing pole keeps its id
COVERED_SECONDS = 6.0  # for one that stood still, while something hides it
UNANNOUNCED_SECONDS = 0.4  # nobody has heard of it, so it can go sooner
IN_VIEW_SECONDS = 0.15  # a word missed for a frame or two is still shown

# Watchlists
FIT_CALIBRATION = (0.22, 0.41)  # from `python -m benchmarks.patterns DATA`

# Signs
SIGN_SETTLE_SECONDS = 0.1  # without news from any word, since they are announced frames apart
SIGN_PATIENCE_SECONDS = 2.0  # at most, for words that may yet be trusted
SIGN_EDGE_GAP = 1.6  # heights: this near the frame's edge, another word may be beyond it
MOTION_SECONDS = 0.3  # over which a sign's motion is measured
SLIDING_SPEED, APART_SPEED = 0.5, 5.0  # heights a second: of a sign, and between two signs
APPROACH_SPEED = 0.1  # of its size each second, at which a sign is still growing legible
LEGIBLE_HEIGHT = 14  # pixels: beside a lower word, others may not even be found
