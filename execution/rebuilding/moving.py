"""Text that names a folder, for a copy of that folder in another place."""

import re
from pathlib import Path
from typing import NamedTuple


class Relocation(NamedTuple):
    old: Path
    new: Path

    def there(self, text: str) -> str:
        return _replaced(text, self.old, self.new)

    def back(self, text: str) -> str:
        return _replaced(text, self.new, self.old)


def _replaced(text: str, old: Path, new: Path) -> str:
    whole = rf"(?<![\w.]){re.escape(str(old))}(?![\w-]|\.\w)"
    return re.sub(whole, lambda _: str(new), text) if old != old.parent else text
