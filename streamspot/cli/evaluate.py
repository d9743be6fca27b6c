"""`streamspot evaluate`."""

from argparse import Namespace
from typing import Any

from streamspot.cli.console import show
from streamspot.cli.spot import spotter_options
from streamspot.evaluation.evaluate import evaluate_folder
from streamspot.heap import keep_freed_memory


def evaluate(arguments: Namespace) -> int:
    keep_freed_memory()
    scores, failures = evaluate_folder(
        arguments.folder,
        arguments.lexicon,
        arguments.sheet,
        arguments.overwrite,
        **spotter_options(arguments),
    )
    show(scores, lambda: [f"{name:22} {_readable(value)}" for name, value in scores.items()])
    return int(bool(failures))


def _readable(value: Any) -> str:
    if isinstance(value, dict):
        return "  ".join(f"{name} {figure}" for name, figure in value.items())
    return str(value)
