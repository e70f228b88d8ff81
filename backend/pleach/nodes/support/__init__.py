"""What nodes use to act outside the sandbox: Python functions, HTTP and MCP servers.

`handlers` finds and calls a workflow's functions, and `python_tool` makes a tool of one. `http`
sends a step's requests, and `http_responses` reads their rate limits and redirects. `mcp_client`
holds a step's connections to MCP servers.
"""
