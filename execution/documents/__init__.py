"""Reading YAML and JSON into models, with errors that name the line."""
