"""Runs in a warm process. A second parameter, ctx, can call other skills and log."""


def run(params: dict[str, str]) -> dict[str, int]:
    return {"words": len(params["text"].split())}
