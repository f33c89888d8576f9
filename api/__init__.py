"""toedac: long agent tasks, run to proven completion.

This file runs on every ``toedac.*`` import, so it imports nothing.
"""
