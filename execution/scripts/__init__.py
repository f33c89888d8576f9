"""Reading the text of a command, and making it ready for the shell that will run it."""
