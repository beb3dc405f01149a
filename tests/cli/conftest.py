import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("BACKSOLVE_BIN", ROOT / "build/bin"))


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a shell pipeline in a fresh folder, and checks its status."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{BIN}:{os.environ['PATH']}")

    def pipeline(command, status=0):
        done = subprocess.run(
            ["timeout", os.environ.get("BACKSOLVE_TEST_SECONDS", "300"), "bash", "-o", "pipefail", "-c", command],
            capture_output=True,
            text=True,
            errors="replace",
            stdin=subprocess.DEVNULL,
        )
        assert done.returncode == status, f"{command}\n{done.stderr}"
        return done

    return pipeline


@pytest.fixture
def refuses(run):
    """Checks that a command fails with one message that has these words, and leaves the old output alone."""

    def check(command, words, status=1):
        Path("kept.h5").write_text("old")
        before = set(os.listdir())
        message = run(f"{command} -o kept.h5", status).stderr
        assert words in message
        assert len([line for line in message.splitlines() if not line.startswith(" ")]) == 1, message
        assert Path("kept.h5").read_text() == "old"
        assert set(os.listdir()) == before

    return check


@pytest.fixture
def data():
    if "BACKSOLVE_REAL_DATA" not in os.environ:
        pytest.skip("BACKSOLVE_REAL_DATA does not name the folder of real measurements")
    return Path(os.environ["BACKSOLVE_REAL_DATA"])
