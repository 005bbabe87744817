"""What tests of several kinds share."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DATA = ROOT.parent / "shared" / "data"
COMMAND = [sys.executable, "-m", "firstspin_services.cli"]


def require(present, reason):
    """Skip on a developer's machine, and fail in CI, where nothing may be missing."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def environment(**variables):
    """This process's environment, less any firstspin settings of the developer's own."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("FIRSTSPIN_")}
    return inherited | {name: str(value) for name, value in variables.items()}


def firstspin(*arguments, env=None, cwd=None, check=True):
    """Run the command as a user would."""
    result = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=environment(**(env or {})),
        cwd=cwd,
    )
    assert "Traceback" not in result.stderr, result.stderr
    assert not check or result.returncode == 0, result.stderr
    return result
