"""Sends one request to a bus with nats-py alone, and asks before any side effect.

python3 ask.py "email last week's sales report to the team"
"""

from __future__ import annotations

import asyncio
import json
import os
import sys
import uuid
from typing import Any

import nats
import nats.errors
from nats.aio.client import Client

Message = dict[str, Any]


async def send(nc: Client, subject: str, body: Message) -> Message:
    """Returns the run. Every message here is safe to send twice, so a timeout only means asking again."""
    while True:
        try:
            msg = await nc.request(subject, json.dumps(body).encode(), timeout=30)
        except nats.errors.TimeoutError:
            continue
        reply: Message = json.loads(msg.data)
        if "Nats-Service-Error-Code" in (msg.headers or {}):
            sys.exit(reply["error"]["message"])
        return reply


async def respond(nc: Client, run: Message) -> None:
    """Puts a run's first wait to the person."""
    wait = run["waiting"][0]
    print(wait["prompt"])
    if wait["kind"] == "approval":
        print(json.dumps(wait.get("args"), indent=2, ensure_ascii=False), *wait.get("warnings", []), "Approve? [y/N]", sep="\n")
    line = "" if wait["kind"] == "review" else await asyncio.to_thread(sys.stdin.readline)
    if not line:
        sys.exit(f"the run {run['id']} is left waiting")
    action = {"id": run["id"], "wait": wait["id"]}
    if wait["kind"] == "question":
        await send(nc, "agent.runs.default.answer", {**action, "text": line.strip()})
    else:
        await send(nc, "agent.runs.default." + ("approve" if line.strip().lower() == "y" else "deny"), action)


async def main(text: str) -> None:
    request = {"id": uuid.uuid4().hex, "text": text}
    async with await nats.connect(os.environ.get("NATS_URL", "nats://127.0.0.1:4222"), max_reconnect_attempts=2) as nc:
        # The same id gives the same run, once it ends or waits: asking again is how to follow it.
        while (run := await send(nc, "agent.ask", request))["waiting"]:
            await respond(nc, run)
    if run["status"] != "succeeded":
        sys.exit(f"{run['status']}: {run['summary']}")
    print(run["summary"], json.dumps(run["output"], ensure_ascii=False), sep="\n")


if __name__ == "__main__":
    asyncio.run(main(" ".join(sys.argv[1:])))
