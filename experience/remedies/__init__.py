"""Remedies: fixes that need no experience. Each is data, and its precondition only reads files."""
