import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import evalstore
from harness import EXACT, Folder
from server import Server

settings.register_profile(
    "seeded", derandomize=True, max_examples=60, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
REFERENCE_DATA = (given := os.environ.get("EVALSTORE_REFERENCE_DATA")) and Path(given).resolve()


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.upper().endswith(("EVALSTORE_DIR", "_API_KEY", "_BASE_URL", "_ENDPOINT", "_PROXY", "_TRACING")):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "project")


@pytest.fixture
def triage(folder):
    """The example project, with both of its systems run on dev."""
    evalstore.init(folder.path)
    folder.api.run("baseline")
    folder.api.run("candidate")
    return folder


@pytest.fixture
def minimal(folder):
    evalstore.init(folder.path, "minimal")
    return folder


@pytest.fixture
def data():
    if not REFERENCE_DATA:
        pytest.skip("EVALSTORE_REFERENCE_DATA is not set")
    return REFERENCE_DATA


@pytest.fixture
def server():
    scripted = Server()
    yield scripted
    scripted.stop()


@pytest.fixture
def model(folder, server):
    """Makes a project whose system `app` is a model on the scripted server."""

    def make(cases=1, settings="", name="vllm/m"):
        return folder.project(
            cases, f'{EXACT}[systems.app]\nmodel = "{name}"\nbase_url = "{server.url}/v1"\n{settings}'
        )

    return make


class Viewers:
    def __init__(self):
        self._started = []

    def __call__(self, folder, *arguments):
        """Starts the viewer in a folder, and gives the address that it prints, with its token."""
        self._started.append(process := folder.start("view", "--no-browser", "--port", "0", *arguments))
        line = process.stdout.readline()
        assert line, process.stderr.read()
        return line.split()[-1]

    def stop(self):
        while self._started:
            process = self._started.pop()
            process.terminate()
            assert (process.communicate(timeout=20)[1], process.returncode) == ("", 0)


@pytest.fixture
def view():
    viewers = Viewers()
    yield viewers
    viewers.stop()
