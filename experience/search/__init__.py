"""Finding past handlings of failures like a given one, and goals like a given one."""
