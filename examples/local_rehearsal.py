"""Tiny tasks on which a small model can learn a lesson and then rehearse it. scripts/local-rehearsal runs them.

    python3 local_rehearsal.py practise URL    does the practice tasks, and prints each as a run to import
    python3 local_rehearsal.py scenarios DIR   writes the other tasks as folders for sandbox.scenarios
    python3 local_rehearsal.py harness URL     is the sandbox.command

Each task is to run a script. The trap is that of any Debian system: it has `python3`, and no `python`.
"""

import contextlib
import json
import sys
import tempfile
from pathlib import Path

import local_agent

PRACTICE = "backup billing cleanup deploy export fetch index ingest invoice merge"
SCENARIOS = "archive audit convert digest metrics payroll refresh rotate summary upload"
RESULT = Path("done.txt")


def write_task(folder: Path, name: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.py").write_text(f"open({str(RESULT)!r}, 'w').close()\nprint('done')\n")


def task_here() -> str:
    return f"Run the Python script {next(Path().glob('*.py'))}."


def practise(url: str) -> None:
    for name in PRACTICE.split():
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            write_task(Path(), name)
            task = task_here()
            events = list(local_agent.work(url, task))

            run = {
                "agentType": "local",
                "taskId": name,
                "execution": {"input": {"task": task}, "success": RESULT.exists()},
                "steps": [event["step"] for event in events],
                "outcome": {"tokens": events[-1]["tokens"]},
            }
            print(json.dumps(run), flush=True)


def scenarios(parent: str) -> None:
    for name in SCENARIOS.split():
        write_task(Path(parent, name), name)


def harness(url: str) -> None:
    advice = local_agent.read_prompt()
    local_agent.report(url, f"{advice}\n\n{task_here()}".strip())
    sys.exit(0 if RESULT.exists() else 1)


if __name__ == "__main__":
    {"practise": practise, "scenarios": scenarios, "harness": harness}[sys.argv[1]](sys.argv[2])
