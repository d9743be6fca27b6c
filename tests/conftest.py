import pytest

import streamspot
from tests.cameras import RtspServer
from tests.helpers import free_port
from tests.scenes import drifting, write_video


@pytest.fixture(scope="session")
def spotter():
    return streamspot.Spotter(device="cpu")


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """One second of a sign that says EXIT."""
    return write_video(tmp_path_factory.mktemp("clips") / "exit.mp4", drifting("EXIT"))


@pytest.fixture
def endpoint():
    return f"tcp://127.0.0.1:{free_port()}"


@pytest.fixture
def rtsp(tmp_path):
    with RtspServer(tmp_path) as server:
        yield server
