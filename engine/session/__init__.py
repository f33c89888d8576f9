"""What one session of a task works with: its journal, its lease, its machine and its owner."""
