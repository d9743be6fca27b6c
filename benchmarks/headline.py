"""The README's figures, beside RapidOCR.

python -m benchmarks.headline DATA [RUNS]

DATA holds icdar2015/test, codes, plate_photos and clips. Each reader is timed RUNS times, or 3.
"""

import sys
from pathlib import Path

from benchmarks import codes, images, video

# With the model-labelled words that should be told.
CLIPS = {
    "dashcam.mp4": "STOP",
    "conveyor.mp4": "Parle-G,BF821,THIS,SIDE,UP,Original,Gluco,Biscuits",
    "shelf.mp4": "3200,2000,1500",
}

if __name__ == "__main__":
    data, runs = Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 3
    images.main([data / "icdar2015/test"], runs)
    video.speed([f"{data / 'clips' / name}={words}" for name, words in CLIPS.items()], runs)
    codes.main(data)
