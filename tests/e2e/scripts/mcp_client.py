"""Lists botscreen's tools and takes a screenshot, through the official MCP client."""

import asyncio
import json
import os

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client


async def main():
    server = StdioServerParameters(command="botscreen", args=["mcp", "--auto-start"], env=dict(os.environ))
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        tools = {tool.name: tool.inputSchema for tool in (await session.list_tools()).tools}
        shot = await session.call_tool("computer", {"action": "screenshot"})
        print(json.dumps({"tools": tools, "type": shot.content[0].mimeType}))


asyncio.run(main())
