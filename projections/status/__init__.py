"""The one look: what needs the owner, what runs, and what has finished."""
