"""The doors beside the command: the HTTP API, the web console, MCP and hooks."""
