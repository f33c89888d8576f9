"""The layout of the action graph."""

import re
from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from toedac.server.console.graph import HEIGHT, WIDTH, WINDOW, draw


@st.composite
def plans(choose):
    """Acyclic, and written in any order."""
    size = choose(st.integers(1, WINDOW))
    earlier = [
        st.sets(st.integers(0, n - 1), max_size=3) if n else st.just(()) for n in range(size)
    ]
    order = choose(st.permutations(range(size)))
    return {f"n{n}": [f"n{need}" for need in choose(earlier[n])] for n in order}


@given(plans())
def test_boxes_never_overlap_and_edges_run_rightwards_round_them(needs):
    drawing = draw(needs, dict.fromkeys(needs, "pending"), None)
    nodes = {node.id: node for node in drawing.nodes}
    assert {(e.source, e.target) for e in drawing.edges} == {
        (a, b) for b in needs for a in needs[b]
    }
    for a, b in combinations(drawing.nodes, 2):
        assert abs(a.x - b.x) >= WIDTH or abs(a.y - b.y) >= HEIGHT
    assert all(n.x + WIDTH < drawing.width and n.y + HEIGHT < drawing.height for n in drawing.nodes)
    for edge in drawing.edges:
        *passes, (y, x) = (map(int, end) for end in re.findall(r" (\d+)H(\d+)", edge.path))
        target = nodes[edge.target]
        assert nodes[edge.source].x < target.x == x + 1 and y == target.y + HEIGHT // 2
        for y, x in passes:
            assert not any(n.x + WIDTH == x and n.y <= y <= n.y + HEIGHT for n in drawing.nodes)


def test_one_failure_among_20000_actions_is_on_the_map():
    needs = {f"n{n}": [f"n{n - 1}"] if n else [] for n in range(20_000)}
    statuses = dict.fromkeys(needs, "succeeded") | {"n12345": "failed"}
    drawing = draw(needs, statuses, "n500")
    assert [cell.action for cell in drawing.cells if cell.status == "failed"] == ["n12345"]
    assert (len(drawing.cells), drawing.cells[-1].last) == (100, 20_000)
    assert [node.id for node in drawing.nodes] == [f"n{n}" for n in range(480, 504)]
    assert [node.id for node in drawing.nodes if node.needs_more] == ["n480"]
    assert (drawing.earlier, drawing.later) == ("n479", "n504")
