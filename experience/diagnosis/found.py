"""What diagnosis finds in an error."""

from typing import Literal, NamedTuple

SubjectKind = Literal["module", "command", "package", "path", "port", "host", "variable", "name"]
MOST_SUBJECTS = 8
UNKNOWN = "unknown"


class Subject(NamedTuple):
    """A thing that the error is about, spelt as in the output. Output is untrusted."""

    kind: SubjectKind
    text: str


class Diagnosis(NamedTuple):
    failure_class: str
    rule: str
    """The id of the built-in rule that knew the cause, such as "python.no-module"; or empty."""
    cause: str
    """The line that says what went wrong, without colours and prefixes. Empty if none does."""
    subjects: tuple[Subject, ...]
    """The cause's own come first."""
    fingerprint: str
