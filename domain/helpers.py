"""Who helps with a task: a reasoner, coding agents, and whatever keeps the owner told."""

from typing import Any, Literal

from pydantic import Field, model_validator

from toedac.domain.base import Duration, Model, Scalar


class Price(Model):
    """US dollars for a million tokens."""

    input: float = Field(ge=0)
    """Of the prompt."""
    output: float = Field(ge=0)
    """Of the reply."""


class ReasonerSpec(Model):
    """A model or a Decide endpoint. Text alone is a model's name."""

    model: str | None = None
    """A pydantic-ai model name such as anthropic:NAME; with base_url, the server's own name."""
    base_url: str | None = None
    """An OpenAI-compatible server."""
    url: str | None = None
    """A Decide endpoint, in place of a model."""
    key: str | None = None
    """The environment variable that holds the API key or bearer token."""
    output: Literal["tool", "native", "prompted"] | None = None
    """How the model returns JSON: native with base_url and tool otherwise, unless set."""
    price: Price | None = None
    """For a model whose price is not known."""
    timeout: Duration = 120.0
    """How long one call may take."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"model": value} if isinstance(value, str) else value


class AgentSpec(Model):
    """A coding agent. Text alone is its name. Give one of name, acp and command."""

    name: str | None = None
    """A known agent, such as claude or codex; or outside, for one that drives the task itself."""
    acp: Scalar | None = None
    """The command that starts an Agent Client Protocol agent."""
    command: Scalar | None = None
    """A shell command, in which {prompt} and {prompt_file} are filled in."""
    model: str | None = None
    """The model that a known agent should use."""
    args: tuple[Scalar, ...] = ()
    """More arguments for a known agent."""
    timeout: Duration | None = None
    """How long one turn may take."""
    idle: Duration | None = None
    """How long it may print nothing; 20m for an agent that streams its work, unless set."""
    fallback: "AgentSpec | None" = None
    """The agent that takes its turns while it is at a usage limit."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    def __str__(self) -> str:
        return self.name or self.acp or self.command or ""

    @property
    def lineup(self) -> tuple["AgentSpec", ...]:
        """Itself, and then its fallbacks, which have its time limits unless they set their own."""
        if (spare := self.fallback) is None:
            return (self,)
        limits = {"timeout": spare.timeout or self.timeout, "idle": spare.idle or self.idle}
        return (self, *spare.model_copy(update=limits).lineup)

    @property
    def program(self) -> tuple[object, ...]:
        """What a conversation belongs to."""
        return self.name, self.acp, self.command, self.model, self.args


OUTSIDE = AgentSpec(name="outside")
"""An agent that toedac does not start: it drives the task through MCP, HTTP, Python or hooks."""


Occasion = Literal["request", "stop"]


class Notify(Model):
    """How the owner hears of requests and endings. Give run or url, unless the settings do."""

    run: Scalar | None = None
    """A command, which gets the notice as JSON on standard input."""
    url: str | None = None
    """A URL to which that JSON is posted."""
    on: tuple[Occasion, ...] | None = None
    """What to tell of: request, stop or both. Only requests, unless set."""

    def tells_of(self, occasion: Occasion) -> bool:
        return occasion in (self.on or ("request",))


class Usage(Model):
    """What a model call or an agent's turn cost. What was not measured is absent."""

    input_tokens: int | None = Field(default=None, ge=0)
    """Of the prompt, cached ones included."""
    output_tokens: int | None = Field(default=None, ge=0)
    """Of the reply."""
    usd: float | None = Field(default=None, ge=0)
    """In US dollars."""

    @property
    def tokens(self) -> int:
        return (self.input_tokens or 0) + (self.output_tokens or 0)

    def plus(self, other: "Usage") -> "Usage":
        pairs = ((name, value, getattr(other, name)) for name, value in self)
        return Usage(**{n: None if a is b is None else (a or 0) + (b or 0) for n, a, b in pairs})


class Conversation(Model):
    """A coding agent's conversation, which its next turn goes on with."""

    id: str
    """The agent's own name for it."""
    usage: Usage = Field(default_factory=Usage)
    """What it has cost so far."""
