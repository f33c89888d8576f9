"""`toedac hook`: what Claude Code and Codex call on a prompt, a failed command and a stop."""
