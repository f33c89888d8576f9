def slug(title: str) -> str:
    """Lower-case words, joined by single hyphens."""
    return title.lower().replace(" ", "-")
