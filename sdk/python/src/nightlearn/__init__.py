"""Gives an agent Nightlearn's advice, and records what it did.

Nothing here raises because of the server, or waits for it past a deadline. Faults go to the logger "nightlearn".
"""

from ._client import Client, flush, task
from ._task import Task, TaskOptions

__all__ = ["Client", "Task", "TaskOptions", "flush", "task"]
