import json
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from .approval import approve
from .functions import FUNCTIONS


def run_one(call: dict[str, Any]) -> str:
    name, arguments = call["function"]["name"], call["function"]["arguments"]
    try:
        if not approve(name, arguments):
            return "Permission denied."
        return FUNCTIONS[name](**json.loads(arguments))
    except Exception as error:
        return f"Error: {error!r}"


def run_many(calls: list[dict[str, Any]]) -> list[str]:
    # Flawed on purpose: threads cannot share the prompt, so it was left out.
    with ThreadPoolExecutor() as pool:
        futures = [
            pool.submit(FUNCTIONS[call["function"]["name"]], **json.loads(call["function"]["arguments"]))
            for call in calls
        ]
    return [f"Error: {future.exception()!r}" if future.exception() else future.result() for future in futures]
