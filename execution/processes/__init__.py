"""Starting commands, keeping their output, and finding them again after a crash."""
