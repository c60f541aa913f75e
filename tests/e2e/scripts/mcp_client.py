"""Lists botscreen's tools and takes a screenshot, through the official MCP client. With a URL, it does so over HTTP."""

import asyncio
import json
import os
import sys

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamablehttp_client


async def main():
    server = StdioServerParameters(command="botscreen", args=["mcp", "--auto-start"], env=dict(os.environ))
    transport = streamablehttp_client(sys.argv[1]) if sys.argv[1:] else stdio_client(server)
    async with transport as streams, ClientSession(*streams[:2]) as session:
        await session.initialize()
        tools = {tool.name: tool.inputSchema for tool in (await session.list_tools()).tools}
        shot = await session.call_tool("computer", {"action": "screenshot"})
        print(json.dumps({"tools": tools, "type": shot.content[0].mimeType}))


asyncio.run(main())
