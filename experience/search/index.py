"""Making goals and finished handlings findable, as part of the projection."""

from collections import defaultdict
from collections.abc import Sequence

from toedac.experience.search import terms
from toedac.experience.search.queries import SQL
from toedac.storage.database import Cursor

_LATEST = 24


def index(cursor: Cursor, goals: Sequence[str], records: Sequence[str], position: int) -> None:
    """``records`` are ids, in the order of the log; ``position`` is where the batch ends."""
    cases = cursor.execute(SQL["cases_of"], [records]).fetchall() if records else []
    documents = {
        found.target.key: found
        for found in map(terms.goal, dict.fromkeys([*goals, *(row["target"] for row in cases)]))
        if found.target
    }
    stored = {row["id"] for row in cursor.execute(SQL["stored_documents"], [list(documents)])}
    documents = {key: found for key, found in documents.items() if key not in stored}
    for row in cases:
        if row["case_id"] not in documents:
            documents[row["case_id"]] = terms.case(row["target"], row["error"])
    if documents:
        _add(cursor, documents, position)


def _add(cursor: Cursor, documents: dict[int, terms.SearchDocument], position: int) -> None:
    postings: dict[int, list[int]] = defaultdict(list)
    with cursor.copy(SQL["add_documents"]) as copy:
        for key, found in documents.items():
            texts = (text and text.key for text in (found.target, found.error))
            sets = (
                terms.sparse(dict.fromkeys(each, 1)).to_text()
                for each in (found.lines, found.words)
            )
            copy.write_row((key, *texts, found.latin, *sets))
            for term in found.terms:
                postings[term].append(key)
    new = {text for found in documents.values() for text in (found.target, found.error) if text}
    if new:
        cursor.execute(SQL["add_texts"], [position, *map(list, zip(*sorted(new), strict=True))])
    # One string a column: the driver takes ten times as long over lists.
    columns = {
        "terms": ",".join(map(str, postings)),
        "counts": ",".join([str(len(keys)) for keys in postings.values()]),
        "latest": ";".join(
            [",".join(map(str, keys[::-1][:_LATEST])) for keys in postings.values()]
        ),
    }
    cursor.execute(SQL["add_terms"], columns | {"most": _LATEST})
