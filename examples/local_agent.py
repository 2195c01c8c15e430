"""A small shell agent for runner.command, on any server with OpenAI's chat API.

    python3 local_agent.py http://127.0.0.1:11434/v1

It reads its task on standard input, and prints the JSON lines that the runner reads. Each command that the model
chooses runs under bubblewrap, which lets it write only in the current folder and gives it no network.
"""

import json
import os
import subprocess
import sys
import urllib.request
from collections.abc import Iterator
from typing import TypedDict

MODEL = os.environ.get("LOCAL_MODEL", "smollm2:1.7b")
MAX_STEPS = 3
MAX_OUTPUT = 200
INSTRUCTION = "You work in a Linux shell. Reply with exactly one shell command. If it fails, try a different command."
OPENING = "```sh\n"


class Event(TypedDict):
    step: dict[str, str]
    tokens: int


def ask(url: str, messages: list[dict[str, str]]) -> tuple[str, int]:
    """Returns the model's next command, and the tokens that it took."""
    # Beginning the reply for it keeps a small model from answering in prose.
    body = {
        "model": MODEL,
        "messages": [*messages, {"role": "assistant", "content": OPENING}],
        "max_tokens": 24,
        "temperature": 0.7,
        "stop": ["\n"],
    }
    headers = {"Content-Type": "application/json"}
    request = urllib.request.Request(url + "/chat/completions", json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request) as response:
        reply = json.load(response)

    text: str = reply["choices"][0]["message"]["content"]
    return text.removeprefix(OPENING).strip("`$ \n"), reply["usage"]["total_tokens"]


def run(command: str) -> tuple[int, str]:
    """Returns a command's exit status, and the end of its output."""
    here = os.getcwd()
    confinement = ["bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL", "--clearenv"]
    for folder in ("/usr", "/bin", "/lib", "/lib64"):
        confinement += ["--ro-bind-try", folder, folder]
    confinement += ["--dev", "/dev", "--bind", here, here, "--chdir", here, "--setenv", "PATH", "/usr/bin"]

    argv = [*confinement, "timeout", "10", "bash", "-c", command]
    result = subprocess.run(argv, input="", capture_output=True, text=True, errors="replace", check=False)
    return result.returncode, (result.stdout + result.stderr).strip()[-MAX_OUTPUT:]


def work(url: str, prompt: str) -> Iterator[Event]:
    """Tries commands until one exits with 0, and yields each as a step with the tokens so far."""
    messages = [{"role": "system", "content": INSTRUCTION}, {"role": "user", "content": prompt}]
    tokens = 0

    for _ in range(MAX_STEPS):
        command, used = ask(url, messages)
        status, output = run(command)
        tokens += used

        step = {"action": "shell", "input": command}
        if status == 0:
            step["output"] = output
        else:
            step["error"] = f"Exit code {status}\n{output}"
        yield {"step": step, "tokens": tokens}

        if status == 0:
            return
        messages.append({"role": "assistant", "content": f"{OPENING}{command}\n```"})
        messages.append({"role": "user", "content": f"That failed: {output}"})


def report(url: str, prompt: str) -> None:
    """Works, and prints the lines that the runner reads."""
    try:
        for event in work(url, prompt):
            print(json.dumps(event), flush=True)
    except OSError as error:
        # To the runner, 1 is an agent that gave up, and any higher status one that could not work.
        print(error, file=sys.stderr)
        sys.exit(2)


def read_prompt() -> str:
    """Returns standard input without the runner's mark, which only confuses a small model."""
    return sys.stdin.read().removeprefix("[nightlearn:own-run]").strip()


if __name__ == "__main__":
    report(sys.argv[1], read_prompt())
