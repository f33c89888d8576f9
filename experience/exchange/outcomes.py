"""Whether a row's fix worked. It is never taken to have worked without a word."""

from collections.abc import Mapping, Sequence
from typing import Any

from toedac.domain.text import at_most, clean, shorten
from toedac.experience.exchange.fields import BadFile, truth

# What else people call the outcome.
_FOR_SUCCESS = {
    *("success", "successful", "succeeded", "worked", "work", "works", "helped", "fixed", "solved"),
    *("resolved", "recovery", "recovered", "passed", "ok", "outcome", "result", "status"),
    *("erfolg", "erfolgreich", "ergebnis", "succès", "résultat", "成功", "结果", "是否成功"),
}
_FOR_FAILURE = {"failed", "failure", "unsuccessful", "unresolved", "失败"}
_FILLERS = {"is", "was", "did", "has", "it", "the", "fix"}


class Outcomes:
    def __init__(self) -> None:
        self._unsaid: list[int] = []
        self._blank: list[int] = []
        self._said: set[bool | None] = set()
        self._contradicted: list[BadFile] = []

    def add(self, line: int, fields: Mapping[str, Any]) -> None:
        if (said := truth(fields.get("recovered"))) is not None:
            self._said.add(said)
            return
        self._unsaid.append(line)
        if "recovered" in fields:
            self._blank.append(line)
        for name, value in fields.items():
            if _says_failed(name, value):
                cell = f'{shorten(clean(name), 40)} is "{clean(str(value)).strip()}"'
                advice = 'only "recovered" says whether a fix worked; rename the column or add it'
                self._contradicted.append(BadFile(line, f"{cell}, but {advice}"))
                break

    def problems(self) -> Sequence[BadFile]:
        """Where only the failures are marked, an empty cell is the default. Else it is unknown."""
        message = "recovered is empty, though other rows say true; write true or false"
        unknown = self._blank if True in self._said else ()
        return [*self._contradicted, *(BadFile(line, message) for line in unknown)]

    def notice(self) -> str | None:
        if not self._unsaid:
            return None
        if not (self._said or self._blank):
            return 'no row has "recovered", so every fix is stored as one that worked'
        lines = ", ".join(at_most(5, list(map(str, self._unsaid))))
        where = f"line{'s' * (len(self._unsaid) > 1)} {lines}"
        return f'a fix without "recovered" is stored as one that worked: {where}'


def _says_failed(name: str, value: object) -> bool:
    plain = "_".join(word for word in name.split("_") if word not in _FILLERS)
    if plain in _FOR_FAILURE:
        return truth(value) is True
    return plain in _FOR_SUCCESS and truth(value) is False
