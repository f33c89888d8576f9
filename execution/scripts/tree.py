"""A parsed script. Every node knows where its text starts and ends."""

from collections.abc import Iterator
from dataclasses import dataclass, field


@dataclass(eq=False)
class Span:
    start: int
    end: int


@dataclass(eq=False)
class Word(Span):
    text: str = ""
    """Without its quotes. Expansions stay as they were written."""
    bare: str = ""
    """The same, with a NUL for each part that is quoted or expanded."""
    expansions: list[str] = field(default_factory=list)
    scripts: list["Substitution"] = field(default_factory=list)


@dataclass(eq=False)
class Redirect(Span):
    descriptor: str
    operator: str
    target: Word
    document: Word | None = None
    """The body of a here-document."""


@dataclass(eq=False)
class Simple(Span):
    """Also `[[ … ]]` and `(( … ))`, whose first word is the opening bracket."""

    assignments: list[Word] = field(default_factory=list)
    words: list[Word] = field(default_factory=list)
    redirects: list[Redirect] = field(default_factory=list)


@dataclass(eq=False)
class Compound(Span):
    """Its end is before its redirections."""

    kind: str
    """The word that opens it, such as `if` or `(`."""
    words: list[Word] = field(default_factory=list)
    conditions: list["Block"] = field(default_factory=list)
    bodies: list["Block"] = field(default_factory=list)
    redirects: list[Redirect] = field(default_factory=list)


@dataclass(eq=False)
class Function(Span):
    name: str
    body: "Command"


Command = Simple | Compound | Function


@dataclass(eq=False)
class Pipeline(Span):
    stages: list[Command]
    negated: bool = False
    timed: bool = False


@dataclass(eq=False)
class Chain(Span):
    """Pipelines joined by `&&` and `||`."""

    pipelines: list[Pipeline]
    operators: list[str]
    background: bool = False


@dataclass(eq=False)
class Block(Span):
    chains: list[Chain]


@dataclass(eq=False)
class Substitution(Span):
    """What is inside `$( )`, backquotes, `<( )` or `>( )`."""

    opening: str
    block: Block


def end_of(command: Command) -> int:
    redirects = [] if isinstance(command, Function) else command.redirects
    return max([command.end, *(redirect.end for redirect in redirects)])


def words_of(command: Simple | Compound) -> list[Word]:
    """All that the shell expands before it runs the command."""
    first = command.assignments if isinstance(command, Simple) else []
    return [*first, *command.words, *(r.document or r.target for r in command.redirects)]


def walk(node: Span) -> Iterator[Span]:
    """The node and all that is inside it, in the order of the text."""
    yield node
    inside: list[Span] = []
    match node:
        case Block():
            inside += node.chains
        case Chain():
            inside += node.pipelines
        case Pipeline():
            inside += node.stages
        case Function():
            inside.append(node.body)
        case Compound():
            blocks = sorted([*node.conditions, *node.bodies], key=lambda block: block.start)
            inside += [*words_of(node), *blocks]
        case Simple():
            inside += words_of(node)
        case Word():
            inside += node.scripts
        case Substitution():
            inside.append(node.block)
    for each in inside:
        yield from walk(each)


def commands_in(node: Span) -> list[Simple]:
    return [each for each in walk(node) if isinstance(each, Simple)]
