"""The ready configs. A wheel holds them beside this file, and a checkout in `pipelines/`."""

from pathlib import Path


def presets() -> dict[str, str]:
    packaged = Path(__file__).with_name("configs")
    folder = packaged if packaged.is_dir() else Path(__file__).parents[2] / "pipelines"
    return {path.stem: path.read_text("utf-8") for path in sorted(folder.glob("*.toml"))}
