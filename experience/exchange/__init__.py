"""Experience in files: tables, JSON Lines and the logs of coding agents."""
