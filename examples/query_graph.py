"""Loads an exported concept graph into an embedded graph database, and asks what one agent type has discovered.

pip install ladybug
nightlearn dream export --tables > graph.cypher
python query_graph.py graph.cypher coder
"""

import json
import sys
from pathlib import Path
from typing import Any

import ladybug

QUERY = """
MATCH (a:Agent {id: $agentId})-[:DISCOVERED]->(p:Pattern)
MATCH (p)-[:RELATES_TO]->(c:Concept)
RETURN a, p, c
"""


def main(cypher_file: str, agent_type: str) -> None:
    graph = ladybug.Connection(ladybug.Database(":memory:"))
    graph.execute(Path(cypher_file).read_text(encoding="utf-8"))

    rows: Any = graph.execute(QUERY, {"agentId": agent_type})
    for agent, lesson, concept in rows:
        print(json.dumps([agent["id"], lesson["id"], concept["id"]]))


if __name__ == "__main__":
    main(*sys.argv[1:])
