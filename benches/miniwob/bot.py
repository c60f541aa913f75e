"""All that a solver has: the tools of `botscreen mcp`, and what they return."""

import base64
import io
import json
import re
import subprocess
from collections.abc import Iterable
from typing import Any, NamedTuple

from PIL import Image

CONTROL = re.compile(r'([a-z-]+)(?: ("(?:[^"\\]|\\.)*"))?((?: [a-z()]+)*?)(?: = ("(?:[^"\\]|\\.)*"))? \[(e\d+)\]')

Step = tuple[str, str | None, str | None]


class ToolError(Exception):
    pass


class Control(NamedTuple):
    role: str
    label: str
    states: str
    value: str
    ref: str
    line: int


class Bot:
    def __init__(self) -> None:
        self.server = subprocess.Popen(["botscreen", "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.calls = 0
        self.calls_left = 0
        self.lines: list[str] = []
        client = {"name": "miniwob", "version": "0"}
        self._request("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
        self._send({"method": "notifications/initialized"})

    def _send(self, message: dict[str, Any]) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.server.stdin, flush=True)

    def _request(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        self.calls += 1
        self._send({"id": self.calls, "method": method, "params": params})
        assert self.server.stdout
        return json.loads(self.server.stdout.readline())["result"]

    def call(self, tool: str, **arguments: Any) -> list[dict[str, Any]]:
        self.calls_left -= 1
        if self.calls_left < 0:
            raise TimeoutError("the solver has used up its calls")
        result = self._request("tools/call", {"name": tool, "arguments": arguments})
        if result.get("isError"):
            raise ToolError(result["content"][-1]["text"])
        return result["content"]

    def read(self, find: str | None = None) -> list[str]:
        """The page's lines. The first is the task."""
        lines = self.call("read_page", find=find)[-1]["text"].splitlines()
        start = next(place for place, line in enumerate(lines) if line.startswith("URL: "))
        self.lines = lines[start + 1 : -1]
        return self.lines

    def do(self, *steps: Step) -> None:
        self.call("page", steps=[{"action": action, "ref": ref, "value": value} for action, ref, value in steps])

    def controls(self, role: str | None = None) -> list[Control]:
        found = [
            Control(kind, json.loads(label or '""'), states, json.loads(value or '""'), ref, place)
            for place, line in enumerate(self.lines)
            for kind, label, states, value, ref in CONTROL.findall(line)
        ]
        return [control for control in found if role in (None, control.role)]

    def ref(self, label: str, role: str | None = None) -> str:
        return next(control.ref for control in self.controls(role) if control.label == label)

    def has(self, label: str, role: str | None = None) -> bool:
        return any(control.label == label for control in self.controls(role))

    def click(self, label: str, role: str | None = None) -> Step:
        return ("click", self.ref(label, role), None)

    def fill_all(self, values: Iterable[str]) -> list[Step]:
        return [("fill", field.ref, value) for field, value in zip(self.controls("textbox"), values, strict=False)]

    def screenshot(self) -> Image.Image:
        picture = self.call("computer", action="screenshot", screenshot=True)[0]
        return Image.open(io.BytesIO(base64.b64decode(picture["data"]))).convert("RGB")
