import asyncio
import json
import logging
import os
import subprocess
import sys
import textwrap
import threading
import time
import unittest
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import nightlearn

TRICKLE = "trickle"
DROP = "drop"


class Stub(ThreadingHTTPServer):
    """Answers as Nightlearn does, after the faults that a test has lined up for a route."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.faults = {}
        self.requests = []
        self.stopping = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.stopping.set()
        self.shutdown()
        self.server_close()

    def bodies(self, route):
        return [json.loads(line) for name, body, _ in self.requests if name == route for line in body.splitlines()]

    def handle_error(self, request, client_address):
        pass  # A client that gives up breaks the connection.


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        route = self.path.split("/", 4)[4]
        self.server.requests.append((route, self.rfile.read(int(self.headers["Content-Length"])), self.headers))

        faults = self.server.faults.get(route)
        fault = faults.pop(0) if faults else None
        if fault == DROP:
            return
        if fault == TRICKLE:
            while not self.server.stopping.wait(0.02):
                self.wfile.write(b"H")
            return

        replies = {
            "route": {"routeId": "route-1", "agentType": "careful"},
            "recall": {"recallId": f"recall-{len(self.server.bodies('recall'))}", "text": "Use make check."},
        }
        status, reply = fault or (200, replies.get(route, {"rejected": []}))
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *args):
        pass


class ClientTest(unittest.TestCase):
    def setUp(self):
        self.stub = Stub()
        self.addCleanup(self.stub.stop)
        # A busy machine can take longer than the defaults allow.
        self.client = nightlearn.Client(self.stub.url, "shop", "secret", timeout=60, flush_timeout=60)
        logging.getLogger("nightlearn").addHandler(logging.NullHandler())

    def runs(self):
        self.assertTrue(self.client.flush())
        return self.stub.bodies("experiences")

    def test_a_task_quotes_its_route_and_every_recall(self):
        with self.client.task("Fix it", candidates=["quick", "careful"], attributes={"language": "go"}) as task:
            self.assertEqual(task.with_advice("Be brief."), "Be brief.\n\nUse make check.")
            task.step("shell", "make test", error="no rule")
            self.assertEqual(task.advice_for("shell", "make test", error="no rule"), "Use make check.")
            task.step("shell", "make check", output="")
            task.usage(tokens=10, cost_usd=0.5)
            task.usage(tokens=5)
            task.outcome(success=False, quality_score=0)

        [run] = self.runs()
        self.assertEqual(run["agentType"], "careful")
        self.assertEqual(run["routeId"], "route-1")
        self.assertEqual(run["recallIds"], ["recall-1", "recall-2"])
        self.assertEqual(run["execution"]["input"], {"task": "Fix it", "language": "go"})
        self.assertIs(run["execution"]["success"], False)
        self.assertEqual(run["outcome"], {"tokens": 15, "cost_usd": 0.5, "quality_score": 0})
        self.assertEqual(
            run["steps"],
            [
                {"action": "shell", "input": "make test", "error": "no rule"},
                {"action": "shell", "input": "make check", "output": ""},
            ],
        )
        self.assertEqual([recall["taskId"] for recall in self.stub.bodies("recall")], [run["taskId"]] * 2)
        self.assertEqual(self.stub.requests[0][2]["Authorization"], "Bearer secret")

    def test_an_exception_fails_the_run_and_an_interrupt_does_not(self):
        for error in (ValueError("bad total"), KeyboardInterrupt()):
            with self.assertRaises(type(error)), self.client.task("Fix it"):
                raise error

        failed, interrupted = self.runs()
        self.assertIs(failed["execution"]["success"], False)
        self.assertEqual(failed["context"]["errors_encountered"], ["ValueError: bad total"])
        self.assertNotIn("success", interrupted["execution"])

    def test_an_outcome_after_the_task_follows_its_run(self):
        with self.client.task("Fix it") as task:
            pass
        task.outcome(success=True)

        self.runs()
        routes = [route for route, _, _ in self.stub.requests]
        self.assertEqual(routes, ["recall", "experiences", f"experiences/{task.id}/outcome"])
        self.assertEqual(self.stub.bodies(routes[2]), [{"success": True}])

    def test_a_traced_task_records_nothing_itself(self):
        with self.client.task("Fix it", agent_type="coder", record=False) as task:
            self.assertEqual(task.span_attributes["nightlearn.recall_id"], "recall-1")
        self.assertEqual(self.runs(), [])

    def test_a_reply_that_never_ends_costs_one_wait(self):
        self.stub.faults["route"] = [TRICKLE]
        self.client = nightlearn.Client(self.stub.url, timeout=0.2, flush_timeout=60)

        for _ in range(3):
            with self.client.task("Fix it", candidates=["quick", "careful"]) as task:
                self.assertEqual((task.agent_type, task.advice), ("quick", ""))

        self.assertEqual(len(self.runs()), 3)
        self.assertEqual(len(self.stub.bodies("route") + self.stub.bodies("recall")), 1)

    def test_an_async_task_leaves_the_loop_free_while_it_waits(self):
        async def work(client):
            other = asyncio.create_task(asyncio.sleep(0))
            async with client.task("Fix it") as task:
                return task.advice, other.done(), await task.advice_for_async("shell", "ls")

        self.assertEqual(asyncio.run(work(self.client)), ("Use make check.", True, "Use make check."))
        self.assertEqual(self.runs()[0]["recallIds"], ["recall-1", "recall-2"])

        self.stub.faults["recall"] = [TRICKLE]
        impatient = nightlearn.Client(self.stub.url, timeout=0.2)
        self.assertEqual(asyncio.run(work(impatient)), ("", True, ""))
        self.assertTrue(asyncio.run(impatient.flush_async()))

    def test_a_run_is_sent_again_unchanged_until_it_is_acknowledged(self):
        self.stub.faults["experiences"] = [DROP, (503, "<html>"), (429, {})]
        with self.client.task("Fix it"):
            pass

        attempts = self.runs()
        self.assertEqual(attempts, [attempts[0]] * 4)
        self.assertEqual(self.client.dropped, 0)

    def test_a_refusal_is_logged_with_its_cause_and_not_repeated(self):
        self.stub.faults["recall"] = [(200, [])]
        self.stub.faults["experiences"] = [(403, {"detail": "wrong scope"}), (200, {"rejected": [{"error": "7 > 1"}]})]

        with self.assertLogs("nightlearn") as logs:
            for sent in (1, 2):
                with self.client.task("Fix it"):
                    pass
                self.assertEqual(len(self.runs()), sent)

        for cause in ("is not Nightlearn", "403: wrong scope", "7 > 1"):
            self.assertIn(cause, "\n".join(logs.output))
        self.assertEqual(self.client.dropped, 2)

    def test_a_full_buffer_drops_the_oldest(self):
        self.stub.faults["experiences"] = [(503, {})] * 1000
        self.client = nightlearn.Client(self.stub.url, buffer_bytes=1000, timeout=60, flush_timeout=60)
        for i in range(20):
            with self.client.task(f"task {i}"):
                pass
        self.assertFalse(self.client.flush(0.01))

        self.stub.faults["experiences"].clear()
        texts = {run["execution"]["input"]["task"] for run in self.runs()}
        self.assertIn("task 19", texts)
        self.assertGreater(self.client.dropped, 0)
        self.assertEqual(len(texts) + self.client.dropped, 20)

    def test_any_value_is_recorded(self):
        class Unprintable:
            def __str__(self):
                raise RuntimeError

        loop = {}
        loop.update(a=loop, b=loop, c=loop)
        arguments = {"nan": float("nan"), 1: b"\xff", "odd": Unprintable()}
        with self.client.task("Fix it") as task:
            task.step("tool", arguments, output=loop)
            arguments.clear()
            task.step("shell", "make", output=subprocess.CompletedProcess("make", 2, "", "no rule"))
            task.step("shell", "make", error=subprocess.CalledProcessError(2, "make", "", "no rule"))
            task.usage(tokens="many")

        first, second, third = self.runs()[0]["steps"]
        self.assertEqual(first["input"], {"nan": None, "1": "\ufffd", "odd": "<Unprintable>"})
        self.assertEqual(second["output"], {"returncode": 2, "stdout": "", "stderr": "no rule"})
        self.assertEqual(third["error"], "Exit code 2\nno rule")

    def test_a_long_run_fits_the_server_and_keeps_the_ends_of_its_outputs(self):
        with self.client.task("Fix it") as task:
            for _ in range(2000):
                task.step("shell", "make", output="start" + "x" * 50_000 + "FAIL")

        [run] = self.runs()
        self.assertLess(len(json.dumps(run)), 8 << 20)
        self.assertRegex(run["steps"][-1]["output"], r"(?s)^start.*FAIL$")

    def program(self, source):
        environment = {"NIGHTLEARN_URL": self.stub.url, "PYTHONPATH": str(Path(nightlearn.__file__).parents[1])}
        command = [sys.executable, "-B", "-c", "import nightlearn\n" + textwrap.dedent(source)]
        return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=60)

    def test_the_exit_flushes_in_a_forked_worker_too(self):
        self.stub.faults["experiences"] = [(503, {})] * 2
        ended = self.program("""
            import multiprocessing
            def work(text):
                with nightlearn.task(text):
                    pass
            work("parent")
            child = multiprocessing.get_context("fork").Process(target=work, args=["child"])
            child.start()
            child.join()
        """)

        self.assertEqual(ended.returncode, 0, ended.stderr)
        acknowledged = self.stub.bodies("experiences")[2:]
        self.assertEqual(sorted(run["execution"]["input"]["task"] for run in acknowledged), ["child", "parent"])

    def test_the_exit_gives_up_and_says_so(self):
        self.stub.faults["experiences"] = [TRICKLE]
        began = time.monotonic()
        ended = self.program("""
            with nightlearn.Client(flush_timeout=0.2).task("Fix it"):
                pass
        """)

        self.assertEqual(ended.returncode, 0)
        self.assertIn("1 record(s) are lost", ended.stderr)
        self.assertLess(time.monotonic() - began, 25, "the exit waited for the request's own timeout")
