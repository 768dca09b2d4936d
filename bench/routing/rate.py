"""Requests in words, end to end, against semantic-router's decisions alone, at 1,000 skills."""

import argparse
import asyncio
import json
import socket
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from statistics import median, quantiles

import nats
from nats.aio.client import Client

from encoders import live_encoder
from modes import build, set_mode
from ours import default_environment
from peer import DENSE
from suite import Suite, find_suites

CLIENTS = 32
SKILLS = 1000
NOTHING: dict[str, object] = {"permission_level": "read_only", "run": {"command": ["echo", "{}"]}}


def resize(suite: Suite, spare: list[Suite]) -> list[str]:
    """Cuts or pads the skills, keeping those that cases need. Returns the texts of the cases that are served."""
    cases = suite.tune + suite.report
    needed = {id for case in cases for id in case.expect}
    skills = {s.id: s for each in [suite, *spare] for s in each.skills}
    suite.skills = sorted(skills.values(), key=lambda s: s.id not in needed)[:SKILLS]
    kept = {s.id for s in suite.skills}
    return [case.text for case in cases if set(case.expect) <= kept]


def write_pack(suite: Suite, folder: Path) -> None:
    """Each skill takes no arguments and does nothing, so that a plan runs to its end."""
    folder.mkdir()
    manifests: list[dict[str, object]] = [
        {"id": s.id, "name": s.name, "description": s.description, "trigger": s.triggers, **NOTHING}
        for s in suite.skills
    ]
    # The direct calls go to a process that stays warm.
    (folder / "nothing.py").write_text("def run(params):\n    return {}\n")
    manifests[0]["run"] = {"python": "nothing.py:run"}
    (folder / "skills.jsonl").write_text("".join(json.dumps(m) + "\n" for m in manifests))


async def ask(nc: Client, request: dict[str, str]) -> tuple[str, list[str]]:
    run = json.loads((await nc.request("agent.ask", json.dumps(request).encode(), timeout=60)).data)
    return run["status"], run.get("notes", [])


async def direct_calls(nc: Client, skill: str, until: float) -> list[float]:
    times = []
    while (started := time.perf_counter()) < until:
        await ask(nc, {"skill": skill})
        times.append(1000 * (time.perf_counter() - started))
        await asyncio.sleep(0.1)
    return times


async def load(nc: Client, texts: Iterator[str], until: float, statuses: Counter[str]) -> None:
    while time.perf_counter() < until:
        status, _ = await ask(nc, {"text": next(texts)})
        statuses[status] += 1


async def compare(suite: Suite, texts: list[str], port: int, seconds: float, rounds: int) -> None:
    peer = build(suite, DENSE.mode.layout, DENSE.mode.sparse, live_encoder())
    set_mode(peer, DENSE.mode)
    nc = await nats.connect(f"nats://127.0.0.1:{port}")
    while any("keywords only" in note for note in (await ask(nc, {"text": texts[0]}))[1]):
        await asyncio.sleep(1)
    skill = suite.skills[0].id
    idle = await direct_calls(nc, skill, time.perf_counter() + 3)
    ours, theirs, busy = [], [], []
    statuses: Counter[str] = Counter()
    for _ in range(rounds):
        next_text, before, started = cycle(texts), statuses.total(), time.perf_counter()
        clients = asyncio.gather(*(load(nc, next_text, started + seconds, statuses) for _ in range(CLIENTS)))
        busy += await direct_calls(nc, skill, started + seconds)
        await clients
        done = statuses.total() - before
        ours.append(done / (time.perf_counter() - started))

        next_text, started = cycle(texts), time.perf_counter()
        for _ in range(done):
            peer(next(next_text))
        theirs.append(done / (time.perf_counter() - started))
    await nc.close()

    print(f"{suite.name}, {len(suite.skills)} skills; runs: {dict(statuses)}")
    for name, rates in (("skillbus, end to end", ours), ("semantic-router, deciding", theirs)):
        print(f"{name}: {median(rates):.1f} a second ({min(rates):.1f} to {max(rates):.1f})")
    print(f"ratio: {median(ours) / median(theirs):.2f}")
    for name, times in (("idle", idle), ("while routing", busy)):
        print(f"a direct call, {name}: median {median(times):.1f} ms, 90% under {quantiles(times, n=10)[-1]:.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path, help="a folder with skills.jsonl and dev.jsonl, beside other suites")
    parser.add_argument("--skillbus", default="skillbus")
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    suite = Suite(args.suite)
    texts = resize(suite, [s for s in find_suites(args.suite.parent) if s.name != suite.name])
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        write_pack(suite, pack := Path(folder, "pack"))
        serve = [args.skillbus, "serve", f"--skills={pack}", f"--data={folder}/data", f"--listen=127.0.0.1:{port}"]
        with subprocess.Popen(serve, env=default_environment()) as server:
            try:
                asyncio.run(compare(suite, texts, port, args.seconds, args.rounds))
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
