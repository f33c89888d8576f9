"""Read models: task list, timelines, inbox and reports. All of it can be rebuilt from the log."""
