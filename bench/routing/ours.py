"""Runs `skillbus eval` on a suite's report half."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from statistics import median

from answers import Answer, Answers, timed_cases
from suite import Suite


@dataclass(frozen=True)
class Evaluation:
    answers: Answers
    asked: int
    median_ms: float
    load: float


def default_environment() -> dict[str, str]:
    """This one, less any setting of skillbus's, such as a chat model."""
    return {name: value for name, value in os.environ.items() if not name.startswith(("SKILLBUS_", "QDRANT_"))}


def evaluate(program: str, suite: Suite) -> Evaluation:
    """With the defaults."""
    print(f"skillbus: {suite.name}", file=sys.stderr)
    command = [program, "eval", f"--skills={suite.skills_file}", f"--cases={suite.cases_file}"]
    env = default_environment()
    done = subprocess.run([*command, "--half=report", "--parallel=1", "--json"], stdout=subprocess.PIPE, env=env)
    if done.returncode != 0:
        sys.exit(f"{suite.name}: skillbus eval failed")
    report = json.loads(done.stdout)
    results = {r["id"]: r for r in report["results"]}
    if report.get("warnings") or results.keys() != {c.id for c in suite.report}:
        sys.exit(f"{suite.name}: skillbus ran without its encoder, or on other cases")
    return Evaluation(
        {id: Answer(r["correct"], next(iter(r["candidates"]), None), r["candidates"]) for id, r in results.items()},
        sum(r["outcome"] == "asked" for r in results.values()),
        median(results[c.id]["ms"] for c in timed_cases(suite)),
        os.getloadavg()[0],
    )
