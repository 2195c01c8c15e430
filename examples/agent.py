"""The whole loop for one task, with the standard library: ask for advice, work, report."""

import json
import os
import urllib.request
from typing import Any

URL = os.environ.get("NIGHTLEARN_URL", "http://127.0.0.1:7420")
PROJECT = os.environ.get("NIGHTLEARN_PROJECT", "default")


def post(route: str, body: dict[str, Any]) -> dict[str, Any]:
    headers = {"Content-Type": "application/json"}
    if token := os.environ.get("NIGHTLEARN_TOKEN"):
        headers["Authorization"] = f"Bearer {token}"
    request = urllib.request.Request(f"{URL}/v1/projects/{PROJECT}/{route}", json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request, timeout=10) as reply:
        answer: dict[str, Any] = json.load(reply)
    return answer


def main() -> None:
    task = {"agentType": "test-generator", "taskType": "unit-test", "taskId": "billing-412"}
    task_input = {"task": "Cover the invoice parser", "framework": "pytest"}

    advice = post("recall", {**task, "input": task_input})
    for pattern in advice["patterns"]:
        print("advice:", pattern["description"])

    # Your agent works here, with the descriptions in its prompt.
    run = {
        **task,
        "recallId": advice["recallId"],
        "execution": {"input": task_input, "success": True},
        "steps": [{"action": "shell", "input": "pytest -q"}],
    }
    print("accepted:", post("experiences", run)["accepted"])


if __name__ == "__main__":
    main()
