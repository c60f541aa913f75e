"""Answers one JSON line for each that it reads. `mod.rs` runs it with Hermes's interpreter."""

import json
import os
import queue
import sys
import threading
import uuid
from typing import Any, TextIO

GRACE_SECONDS = 3

loaded: dict[str, Any] = {}
initialised: dict[str, Any] = {}


def scan(text: str, scope: str) -> list[str]:
    from tools.threat_patterns import scan_for_threats

    return scan_for_threats(text, scope=scope)


def vet(name: str, entry: dict[str, Any]) -> list[str]:
    from hermes_cli.mcp_security import validate_mcp_server_entry

    return validate_mcp_server_entry(name, entry)


def load(name: str) -> Any:
    if name not in loaded:
        from hermes_cli.env_loader import load_hermes_dotenv
        from plugins.memory import load_memory_provider

        load_hermes_dotenv()
        provider = load_memory_provider(name)
        if provider is None:
            raise LookupError(f"Hermes cannot load the memory provider {name!r}")
        if not provider.is_available():
            raise LookupError(f"the memory provider {name!r} is not set up; run `hermes memory setup`")
        loaded[name] = provider
    return loaded[name]


def tools(name: str) -> list[dict[str, Any]]:
    return [schema.get("function", schema) for schema in load(name).get_tool_schemas()]


def call(name: str, tool: str, arguments: dict[str, Any]) -> str:
    provider = load(name)
    if name not in initialised:
        home = os.environ["HERMES_HOME"]
        provider.initialize(f"dsh_{uuid.uuid4().hex}", hermes_home=home, platform="cli", agent_context="primary")
        initialised[name] = provider
    return provider.handle_tool_call(tool, arguments)


def answer(questions: queue.SimpleQueue[bytes], replies: TextIO) -> None:
    functions = {"scan": scan, "vet": vet, "tools": tools, "call": call}
    while line := questions.get():
        try:
            [(name, arguments)] = json.loads(line).items()
            reply = json.dumps({"answer": functions[name](**arguments)})
        except (Exception, SystemExit) as error:  # noqa: BLE001 - it is reported
            reply = json.dumps({"error": f"{type(error).__name__}: {error}"})
        print(reply, file=replies, flush=True)
    for provider in initialised.values():
        provider.shutdown()


def main() -> None:
    # A provider may print or prompt, so the protocol moves off the standard streams.
    lines, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    # The work is on a thread, so that the end of the input is seen even while a provider hangs.
    questions: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    worker = threading.Thread(target=answer, args=(questions, replies), daemon=True)
    worker.start()
    for line in lines:
        questions.put(line)
    questions.put(b"")
    worker.join(GRACE_SECONDS)
    sys.stdout.flush()
    os._exit(0)


main()
