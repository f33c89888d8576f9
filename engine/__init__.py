"""The loop and what it drives: task files, actions, checks and processes."""
