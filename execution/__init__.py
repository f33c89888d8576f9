"""What touches the machine: processes, the sandbox, checks, files and secrets."""
