"""How a watchlist's pattern mends the reading of real plates, and how honest its score is.

    python -m benchmarks.patterns DATA

It also gives the weights for `tuning.FIT_CALIBRATION`. Each plate is tried with every format, so
the examples include formats that it does not have.
"""

import sys
from itertools import pairwise
from pathlib import Path
from statistics import fmean

from benchmarks.codes import crops
from benchmarks.common import print_table
from streamspot.spotting.devices import spotter_on
from streamspot.spotting.readings import boxes_in
from streamspot.spotting.text.lines import chains_of
from streamspot.spotting.tuning import MIN_CONFIDENCE
from streamspot.tracking.patterns import Pattern
from streamspot.tracking.track import Track
from streamspot.tracking.watchlist import respelt
from streamspot.training.data.locating import TWO_ROWS_ASPECT
from streamspot.training.validation import logistic_fit

FORMATS = [
    r"/[A-Z]{2}\d{1,2}[A-Z]{1,3}\d{4}/",
    r"/\d\d[A-Z]\d{4,5}/",
    r"/[A-Z]{4}\d\d|[A-Z]{2}\d{4}/",
]


def main(data: Path) -> None:
    spotter, patterns = spotter_on("cpu"), list(map(Pattern, FORMATS))
    fits, plates, as_read, guided = [], 0, 0, 0
    for image, label in crops(data / "codes/plates/val", TWO_ROWS_ASPECT):
        label = label.replace(" ", "")
        readings = [reading for reading in spotter(image) if reading.confidence >= MIN_CONFIDENCE]
        lines = [[Track(readings[i], 0) for i in chain] for chain in chains_of(boxes_in(readings))]
        found = [respelt(line, each.begins, each.fits) for line in lines for each in patterns]
        own = [(fit, fit.text.upper() == label) for fit in found if fit]
        plates += 1
        as_read += any(right and not fit.changes for fit, right in own)
        guided += any(right for _, right in own)
        fits += [(fit, right) for fit, right in own if fit.changes]
    print_table("Right", [{"plates": plates, "as read": as_read, "with the formats": guided}])
    bands = [
        [(fit.score, right) for fit, right in fits if low <= fit.score < high]
        for low, high in pairwise([0, 0.3, 0.6, 1])
    ]
    rows = [
        {"fits": len(band), "score": fmean(s for s, _ in band), "right": fmean(r for _, r in band)}
        for band in bands
        if band
    ]
    print_table("Respelt readings", rows)
    print(logistic_fit([(list(fit.evidence()), right) for fit, right in fits]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
