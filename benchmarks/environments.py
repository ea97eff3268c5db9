"""The benchmarks' external dependencies: the peer libraries' environments, and the judge."""

import os
import subprocess
import sys
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

ROOT = Path(__file__).resolve().parents[1]
PEERS_PYTHON = os.environ.get("PEERS_PYTHON", "python3.11")
"""RecTools and RecBole need NumPy 1, which has no build for Python versions after 3.12."""


def install_peer_environment(name: str, *requirements: str) -> Path:
    """Return the interpreter of the virtual environment `.venv-<name>`.

    The environment is created on first use, and recreated when `requirements` changes.
    """
    directory = ROOT / f".venv-{name}"
    interpreter = directory / "bin" / "python"
    requirements_path = directory / "requirements.txt"
    requirements_text = "\n".join(requirements)
    if not requirements_path.exists() or requirements_path.read_text() != requirements_text:
        subprocess.run([PEERS_PYTHON, "-m", "venv", "--clear", directory], check=True)
        install_command = [str(interpreter), "-m", "pip", "install", *requirements]
        subprocess.run(install_command, check=True, stdout=sys.stderr)
        requirements_path.write_text(requirements_text)
    return interpreter


@cache
def import_judge() -> ModuleType:
    """Import the module that defines and scores the evaluation cases on real data.

    It and its data are in the directory `shared` beside the checkout.
    """
    sys.path.append(str(ROOT.parent / "shared" / "tools"))
    return import_module("judge")
