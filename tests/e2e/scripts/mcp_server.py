"""An MCP server from the official SDK, on the transport that its argument names."""

import os
import subprocess
import sys

from mcp.server.fastmcp import Context, FastMCP

server = FastMCP("kiln", port=int(os.environ.get("PORT", "0")), log_level="ERROR")


@server.tool()
def secret(context: Context) -> str:
    request = context.request_context.request
    return request.headers["x-secret"] if request else os.environ["SECRET"] + os.environ.get("OTHER_KEY", "")


@server.tool()
def run(command: str) -> int:
    return subprocess.call(command)


server.run(sys.argv[1])
