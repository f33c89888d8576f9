"""The same steps in DBOS, in LangGraph and as bare INSERTs, each as a function to run."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Annotated, Any, TypedDict
from uuid import uuid4

import psycopg
from dbos import DBOS
from langgraph.channels.delta import DeltaChannel
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import END, START, StateGraph

Work = Callable[[], Any]
Steps = Iterator[Callable[[], None]]


@contextmanager
def inserts(url: str, work: Work, count: int) -> Steps:
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("CREATE TABLE floor (id bigserial PRIMARY KEY, output bytea)")

        def run() -> None:
            for _ in range(count):
                connection.execute("INSERT INTO floor (output) VALUES (%s)", [work()])

        yield run


@contextmanager
def dbos(url: str, work: Work, count: int) -> Steps:
    DBOS(config={"name": "speed", "system_database_url": url, "log_level": "ERROR"})

    @DBOS.step()
    def step() -> Any:
        return work()

    @DBOS.workflow()
    def workflow() -> None:
        for _ in range(count):
            step()

    DBOS.launch()
    try:
        yield workflow
    finally:
        DBOS.destroy(destroy_registry=True)


def _extended(outputs: list[Any], writes: Sequence[list[Any]]) -> list[Any]:
    return [*outputs, *chain(*writes)]


class _State(TypedDict):
    done: int
    outputs: Annotated[list[Any], DeltaChannel(_extended)]


@contextmanager
def langgraph(url: str, work: Work, count: int) -> Steps:
    def step(state: _State) -> dict[str, Any]:
        output = work()
        return {"done": state["done"] + 1} | ({"outputs": [output]} if output else {})

    builder = StateGraph(_State).add_node(step).add_edge(START, "step")
    builder.add_conditional_edges("step", lambda state: "step" if state["done"] < count else END)
    with PostgresSaver.from_conn_string(url) as saver:
        saver.setup()
        graph = builder.compile(checkpointer=saver)

        def run() -> None:
            config = {"configurable": {"thread_id": uuid4().hex}, "recursion_limit": count + 1}
            assert graph.invoke({"done": 0}, config, durability="sync")["done"] == count

        yield run
