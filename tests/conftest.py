import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import evalstore
from harness import Folder

settings.register_profile(
    "seeded", derandomize=True, max_examples=60, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
REFERENCE_DATA = (given := os.environ.get("EVALSTORE_REFERENCE_DATA")) and Path(given).resolve()


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.delenv("EVALSTORE_DIR", raising=False)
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
