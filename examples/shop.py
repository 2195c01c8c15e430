"""What the example agents share: a real shell tool, and a script that stands in for a language model.

The script guesses `make test`, which fails here, and then finds `make check`. If its prompt has that, it starts there.
"""

import subprocess
import sys
from pathlib import Path

INSTRUCTIONS = "You are a careful coding agent."
INPUT_TOKENS = 100
OUTPUT_TOKENS = 20


def shell(command: str) -> str:
    """Runs a command in the repository, and returns what it printed."""
    print("$", command)
    done = subprocess.run(command, shell=True, cwd=Path(__file__).parent, capture_output=True, text=True)
    return done.stdout + done.stderr


def next_command(instructions: str, results: list[str]) -> str | None:
    """Returns what the scripted model runs next, or None when it has seen the tests pass."""
    if results and "passed" in results[-1]:
        return None
    return "make check" if results or "make check" in instructions else "make test"


def questions() -> list[str]:
    return sys.argv[1:] or ["Run the tests of the cart"]
