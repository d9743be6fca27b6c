"""Every command's options."""

import argparse
import math
from pathlib import Path
from typing import NoReturn

from streamspot.sources.address import redacted
from streamspot.spotting import ARCHITECTURES
from streamspot.text import printable

UNITS = ["word", "sign"]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {printable(redacted(message))}; see --help\n")


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="streamspot", description="Reads the words in live video.")
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)

    def command(name: str, handler: str, summary: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary.capitalize() + ".")
        added.set_defaults(handler=handler)
        added.add_argument("--verbose", action="store_true", help="log details")
        return added

    _add_demo(_add_model(command("demo", "run:demo", "read the signs in a built-in clip")))
    _add_run(_add_model(command("run", "run:run", "turn video into events")))
    _add_listen(command("listen", "listen:listen", "print what a running pipeline publishes"))
    _add_index(_add_model(command("index", "index:index", "store the signs in folders of video")))
    _add_find(command("find", "find:find", "search an index"))
    spot = _add_still_options(command("spot", "spot:spot", "read the words in still images"))
    spot.add_argument(
        "--labels", choices=["icdar", "paddle"], help="write labels beside the images"
    )
    spot.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="images, or folders")
    _add_evaluate(
        _add_still_options(command("evaluate", "evaluate:evaluate", "score against ICDAR labels"))
    )
    _add_prepare(command("prepare", "train:prepare", "prepare fonts and word lists for training"))
    _add_train(command("train", "train:train", "train the spotter"))
    configs = command("configs", "setup:configs", "list the ready configs, or copy one")
    configs.add_argument("name", nargs="?", help="the config to copy")
    configs.add_argument("target", nargs="?", type=Path, help="where to (default: NAME.toml)")
    command("cameras", "setup:cameras", "list this computer's cameras")
    keys = command("keys", "setup:keys", "make a pair of CurveZMQ keys")
    keys.add_argument("name", type=Path, help="writes NAME.key and NAME.key_secret")
    return parser


def _add_model(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    parser.add_argument("--model", metavar="FILE", help="weights (default: the shipped ones)")
    parser.add_argument(
        "--reader", metavar="PLACE", help="an ONNX line reader: path or hf:OWNER/NAME"
    )
    _add_device(parser)
    return parser


def _add_still_options(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    add = parser.add_argument
    add(
        "--lexicon",
        type=Path,
        metavar="PATH",
        help="a word list, or a folder with one for each image",
    )
    add(
        "--scales", type=_scales, default=[1], metavar="S,S", help="search at these sizes, as 1,1.5"
    )
    add("--overwrite", action="store_true", help="replace files that exist")
    return _add_model(parser)


def _add_device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], help="default: auto")


def _add_outputs(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("outputs").add_argument
    switch = argparse.BooleanOptionalAction
    add("--frames", action=switch, help="add a `frame` message for every frame")
    add("--publish", metavar="ENDPOINT", help="ZeroMQ PUB, such as tcp://127.0.0.1:5555")
    add("--wait-for-subscribers", type=int, nargs="?", const=1, metavar="N", help="before starting")
    add("--secret-key", metavar="FILE", help="encrypt with this key from `streamspot keys`")
    add("--allowed-keys", metavar="FOLDER", help="let in only subscribers with these public keys")
    add("--mqtt", metavar="URL", help="mqtt[s]://[USER:PASSWORD@]HOST[:PORT][/PREFIX]")
    add("--home-assistant", action=switch, help="with --mqtt, a sensor for each source's text")
    add("--record", metavar="FILE", help="annotated MP4, one for each source")
    add("--segment-seconds", type=_positive, metavar="N", help="cut the recording into segments")
    add("--xml", metavar="FILE", help="tracks in the ICDAR 2015 video format")
    add("--crops", metavar="FOLDER", help="save the best crop of each word")
    add("--overwrite", action=switch, help="replace files that exist, but no live recording")
    add("--view", action=switch, help="live overlay in a browser")
    add("--metrics", action=switch, help="serve /metrics and /health")
    add("--host", help="for --view and --metrics (default: 127.0.0.1)")
    add("--port", type=int, help="for --view and --metrics (default: 8470; 0 takes a free one)")


def _add_demo(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--unit", choices=UNITS, help="what an event is about (default: sign)")
    parser.add_argument("--ca-file", metavar="FILE", help="also trust this certificate, for mqtts")
    _add_outputs(parser)


def _add_run(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", nargs="*", metavar="SOURCE", help="files, URLs or cameras")
    parser.add_argument("--config", type=Path, metavar="FILE", help="TOML; flags override it")
    _add_outputs(parser)
    _add_what_to_look_for(parser, unit="word")
    switch = argparse.BooleanOptionalAction
    add = parser.add_argument_group("sources").add_argument
    add("--realtime", action=switch, help="play files at their own pace, as stand-in cameras")
    add("--loop", action=switch, help="play files again and again")
    add("--transport", choices=["tcp", "udp"], help="for RTSP (default: tcp)")
    add("--timeout", type=_positive, metavar="SECONDS", help="of silence before reconnecting")
    add("--ca-file", metavar="FILE", help="also trust this certificate, for rtsps, https and mqtts")
    add("--time-offset", type=float, metavar="SECONDS", help="added to captured_at")
    add("--size", metavar="WxH", help="a webcam's size")
    add(
        "--rate",
        type=_positive,
        metavar="FPS",
        help="of a webcam, or of snapshots (default for those: 2)",
    )
    add("--format", help="a webcam's pixel format, or on Linux mjpeg")
    add("--driver", help="FFmpeg's input device for webcams (default: this system's)")


def _add_what_to_look_for(parser: argparse.ArgumentParser, unit: str) -> None:
    switch = argparse.BooleanOptionalAction
    add = parser.add_argument_group("what to look for").add_argument
    add(
        "--watch", dest="watchlist", action="append", metavar="TEXT", help="word, phrase or /regex/"
    )
    add(
        "--watchlist",
        dest="watchlist_file",
        metavar="FILE",
        help="an entry to a line, or a table with labels",
    )
    add("--unmatched", action=switch, help="with a watchlist, report the rest too")
    add("--unit", choices=UNITS, help=f"what to report (default: {unit})")
    add(
        "--zone",
        dest="zones",
        action="append",
        type=_rectangle,
        metavar="L,T,R,B",
        help="search here, in pixels or fractions",
    )
    add("--ignore", action="append", type=_rectangle, metavar="L,T,R,B", help="report nothing here")
    add("--calibration", metavar="FILE", help="OpenCV or ROS YAML; adds bearings to events")
    add("--every-frame", action=switch, help="search every frame in full, which is slower")
    add("--flip", choices=["horizontal", "vertical", "both"], help="undo a camera's mirroring")


def _add_index(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="folders, or videos")
    add("--out", required=True, type=Path, metavar="FOLDER", help="the index to make or add to")
    add("--cluster", metavar="ADDRESS", help="run on this Ray cluster: HOST:PORT, or auto")
    add("--workers", type=int, metavar="N", help="local processes (default: one for each core)")
    add("--config", type=Path, metavar="FILE", help="TOML, as for run; flags override it")
    _add_what_to_look_for(parser, unit="sign")


def _add_find(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("index", type=Path, metavar="FOLDER", help="made by `streamspot index`")
    texts = add("texts", nargs="+", default=[], metavar="TEXT", help="word, phrase or /regex/")
    texts.required = False  # with "*", an option could not stand before the texts
    add("--watchlist", dest="watchlist_file", metavar="FILE", help="also find this file's entries")
    add("--exact", action="store_true", help="leave out near misses")
    add("--path", action="append", default=[], help="a folder, a file, or part of a path, with *")
    add("--since", metavar="DATE", help="such as 2026-03-14 or 2026-03-14T09:30, in UTC")
    add("--until", metavar="DATE", help="up to the end of this day, or to this moment")
    add("--limit", type=int, metavar="N", help="only the first hits")
    add("--page", type=Path, metavar="FILE", help="write an HTML page of the hits and their crops")
    add("--clips", type=Path, metavar="FOLDER", help="cut a short clip around each hit")
    add("--overwrite", action="store_true", help="replace the page if it exists")


def _add_listen(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("endpoint", metavar="ENDPOINT", help="such as tcp://127.0.0.1:5555")
    add("--source", action="append", metavar="NAME", help="only this source")
    add("--text", action="append", help="only this word or line")
    add("--status", action="store_true", help="also print the heartbeats")
    add("--timeout", type=_positive, metavar="SECONDS", help="stop after this long a silence")
    add("--server-key", metavar="FILE", help="the publisher's public key")
    add("--secret-key", metavar="FILE", help="this subscriber's secret key")


def _add_evaluate(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "folder",
        type=Path,
        metavar="FOLDER",
        help="photos with gt_NAME.txt, or videos with NAME_GT.xml",
    )
    add("--sheet", type=Path, metavar="FILE", help="draw the mistakes on photos to this image")


def _add_prepare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--fonts", nargs="+", default=[], type=Path, metavar="PATH", help="default: the system's")
    add(
        "--words", nargs="+", default=[], type=Path, metavar="FILE", help="default: /usr/share/dict"
    )
    add("--data", type=Path, metavar="FOLDER", help="also pack these labelled photos and crops")
    add("--out", type=Path, metavar="FOLDER", help="default: the cache, where `train` looks")


def _add_train(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--data", type=Path, metavar="FOLDER", help="labelled photos or crops, or shards")
    add("--fonts", nargs="+", default=[], type=Path, metavar="PATH", help="typefaces to learn")
    add("--words", nargs="+", default=[], type=Path, metavar="FILE", help="words to learn")
    add("--out", required=True, type=Path, metavar="FILE", help="the weights to write")
    add("--minutes", required=True, type=_positive, metavar="N", help="how long to train")
    add("--arch", dest="architecture", choices=ARCHITECTURES, help="default: streamspot")
    start = parser.add_mutually_exclusive_group().add_argument
    start("--from", dest="start", type=Path, metavar="FILE", help="default: the shipped weights")
    start("--scratch", action="store_true", help="start from random weights")
    add("--threads", type=int, metavar="N", help="default: every core")
    add("--overwrite", action="store_true", help="replace --out if it exists")
    _add_device(parser)


def _positive(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a number above zero, not {text!r}")


def _scales(text: str) -> list[float]:
    return list(map(_positive, text.split(",")))


def _rectangle(text: str) -> list[float]:
    try:
        left, top, right, bottom = map(float, text.split(","))
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected left,top,right,bottom, not {text!r}") from None
    return [left, top, right, bottom]


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"streamspot {version('streamspot')}")
        parser.exit()
