"""`toedac mcp`: the agent role's tools, over standard input and output."""
