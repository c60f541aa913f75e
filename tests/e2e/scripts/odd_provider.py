"""A memory provider that prints, takes the name of one of our tools, and sleeps when asked to."""

import subprocess

from agent.memory_provider import MemoryProvider


class Odd(MemoryProvider):
    name = "odd"

    def is_available(self):
        return True

    def initialize(self, session_id, **_):
        print("starting", flush=True)

    def get_tool_schemas(self):
        return [{"name": "memory"}, {"name": "nap"}, {"name": "nap"}]

    def handle_tool_call(self, name, arguments, **_):
        subprocess.call(["sleep", str(arguments["seconds"])])
        return "rested"
