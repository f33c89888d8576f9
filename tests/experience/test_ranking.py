"""The one ranking, as tables: these records, then this order."""

from datetime import UTC, datetime

import pytest

from stories import failure
from toedac.domain.failures import Remedy
from toedac.domain.plan import Fix
from toedac.domain.progress import Try
from toedac.experience.fixes.ranking import Tier, rank
from toedac.experience.fixes.sources import Rendered, Situation
from toedac.experience.recall import matches
from toedac.experience.search.memories import Memory
from toedac.experience.search.similarity import Likeness
from toedac.experience.trials.results import TrialResult

LOCKED = "cannot create cache1.lock: File exists"


def tried(fix, worked=True, similarity=1.0, **more):
    fields = {
        "likeness": Likeness(),
        "same_fingerprint": similarity == 1,
        "look_alike": False,
        "fix": Remedy(command=fix) if isinstance(fix, str) else fix,
        **dict.fromkeys(("id", "task", "project", "target"), "x"),
        **dict.fromkeys(("version", "position"), 1),
        "at": datetime(2030, 1, 1, tzinfo=UTC),
        "source": "verified",
        "trusted": True,
        "command": "a",
        "headline": LOCKED,
        "failure_class": "conflict",
        "strategy": "agent-auto-retry" if fix else "agent-simple-retry",
        "outcome": "recovered" if worked else "unchanged",
        "helped": worked,
        "cleared": worked,
        "seconds": 0.0,
    }
    return Memory(similarity, **fields | more)


def hint(fix, worked=True, similarity=1.0):
    return tried(fix, worked, similarity, source="reported", trusted=False, seconds=None)


def ranked(*latest_first, error=LOCKED, transient=False, **known):
    met = failure().model_copy(update={"error": error, "headline": error, "transient": transient})
    return rank(Situation(met, latest_first, **known))


def order(*latest_first, **known):
    found = (each.candidate for each in ranked(*latest_first, **known))
    return " ".join(c.fix.command if c.fix else c.strategy.split("-")[1] for c in found)


def written(*commands):
    return [Fix(run=command) for command in commands]


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([*[tried("old", False)] * 2, tried("new"), *[tried("old")] * 5], "new old"),
        ([*[hint("old", False)] * 2, hint("new", True, 0.95), *[hint("old")] * 5], "new old"),
        ([tried("slow", seconds=30.0), tried("fast")], "fast slow"),
        ([tried("once"), tried("twice"), tried("twice")], "twice once"),
        ([*[tried("alike", similarity=0.75)] * 20, tried("close", similarity=0.85)], "close alike"),
        ([*[hint("said")] * 50, tried("seen", similarity=0.6)], "seen said"),
        ([tried("failed", False), hint("said", similarity=0.6)], "said failed"),
        ([tried("far", similarity=0.1), hint("said"), tried("failed", False)], "said failed far"),
        ([hint("b", similarity=0.6), hint("a", similarity=0.7), hint("c", True, 0.3)], "a b c"),
        ([tried("failed", False), tried("weak", similarity=0.3)], "weak failed"),
        ([tried("latest"), tried("earlier")], "latest earlier"),
    ],
)
def test_records_are_ordered(records, expected):
    assert order(*records) == expected
    scores = [match.score for match in matches(ranked(*records), 9, {})]
    assert scores == sorted(scores, reverse=True)


@pytest.mark.parametrize(
    ("records", "known", "expected"),
    [
        ([], {"written": written("a", "b"), "transient": True}, "simple a b"),
        ([tried("a", False)], {"written": written("a", "b")}, "b a"),
        ([tried("c")], {"written": written("a")}, "c a"),
        ([], {"written": written("a", "b"), "in_class": [tried("b")] * 3}, "b a"),
        ([], {"in_class": [tried("b")] * 3}, ""),
        ([tried(None, False)], {"written": written("a"), "transient": True}, "a simple"),
        ([tried(None, False), tried("c", similarity=0.6)], {"transient": True}, "c simple"),
        ([tried("c", similarity=0.6)], {"transient": True}, "simple c"),
        ([tried("c")], {"proposal": Remedy(command="p")}, "p c"),
        ([], {"transient": True, "unmet": True, "agent_goes_on": True}, "auto"),
        ([], {"written": [Fix(run="a", when={"class": "network"})]}, ""),
        ([], {"written": [Fix(run="a", when={"contains": "FULL"})], "output": "is full"}, "a"),
    ],
)
def test_a_tasks_own_ways_take_their_place(records, known, expected):
    assert order(*records, **known) == expected


def test_what_has_been_tried_is_left_out_and_retries_end():
    def after(*ways):
        tries = [
            Try(strategy=strategy, fix=fix, fingerprint="f", outcome="unchanged")
            for strategy, fix in ways
        ]
        return order(tried("c"), written=written("a"), transient=True, tries=tries)

    retry, asked = ("agent-simple-retry", None), ("human-interrupt", None)
    assert after(("agent-auto-retry", Remedy(command=" c "))) == "simple a"
    assert after(retry) == "c a simple"
    assert after(retry, retry) == "c a"
    assert after(retry, retry, asked) == "c a simple"


@pytest.mark.parametrize(
    ("error", "tier"),
    [
        (LOCKED, Tier.CLOSE),
        ("cannot create cache2.lock: File exists", Tier.ELSEWHERE),
        ("cannot create db: File exists", Tier.ELSEWHERE),
        ("cannot create 缓存: File exists", Tier.ELSEWHERE),
        ("File exists", Tier.CLOSE),
        ("file exists", Tier.CLOSE),
        ("", Tier.CLOSE),
    ],
)
def test_a_fix_that_names_another_errors_file_is_set_aside_but_keywords_find_it(error, tier):
    record = tried("rm cache1.lock", same_fingerprint=False)
    assert [each.tier for each in ranked(record, error=error, searched=True)] == [tier]
    [met] = ranked(record, error=error)
    assert met.tier == (Tier.CLOSE if error == LOCKED else Tier.ELSEWHERE)


@pytest.mark.parametrize("searched", [False, True])
@pytest.mark.parametrize("path", ["/srv/shop/.git/index.lock", "/shop/vendor/.git/index.lock"])
def test_an_error_whose_words_are_all_in_another_is_still_another(path, searched):
    lock = "/srv/shop/vendor/.git/index.lock"
    record = tried(f"rm {lock}", headline=f"cannot create {lock}")
    [found] = ranked(record, error=f"cannot create {path}", searched=searched)
    assert found.tier == Tier.ELSEWHERE


@pytest.mark.parametrize(
    ("command", "replaceable", "tier"),
    [("a", True, Tier.CLOSE), ("b", True, Tier.UNPROVEN), ("a", False, Tier.UNPROVEN)],
)
def test_a_stand_in_is_for_its_own_command_and_never_for_a_check(command, replaceable, tier):
    record = tried(Remedy(kind="instead", command="z"), command=command)
    assert [each.tier for each in ranked(record, replaceable=replaceable)] == [tier]


@pytest.mark.parametrize(("searched", "tier"), [(True, Tier.CLOSE), (False, Tier.UNPROVEN)])
def test_with_no_command_only_a_search_finds_a_stand_in(searched, tier):
    met = failure().model_copy(update={"command": ""})
    [found] = rank(Situation(met, [tried(Remedy(kind="instead", command="z"))], searched=searched))
    assert found.tier == tier


def rule(origin, command, *tries, runs=True):
    tries = [tried(*each, similarity=0.8) for each in tries]
    return Rendered(origin, command, Remedy(command=command), "why", runs, tries)


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ([rule("remedy", "r", *[("x",)] * 9)], "lesson file r"),
        ([rule("remedy", "r", ("x", False)), rule("remedy", "s", ("x",))], "lesson file r s"),
        ([rule("remedy", "r", *[("x", False)] * 3), rule("remedy", "s")], "lesson file s r"),
        ([rule("remedy", "asks", runs=False), rule("remedy", "s")], "lesson file s asks"),
        ([rule("template", "t", *[("x",)] * 20)], "lesson t file"),
        ([rule("template", "t", *[("x",), ("y",)] * 10)], "t lesson file"),
        ([rule("remedy", "r"), rule("template", "t", ("x",), ("y",))], "lesson file r t"),
        ([rule("template", "t", ("x", False))], "lesson file"),
    ],
)
def test_general_rules_come_after_what_is_more_particular(rules, expected):
    lesson = tried("lesson", similarity=0.81)
    assert order(lesson, written=written("file"), rendered=rules) == expected


@pytest.mark.parametrize(("project", "first"), [("x", "lesson"), ("other", "declared")])
def test_a_projects_own_dependencies_come_before_another_projects_lesson(project, first):
    met = failure().model_copy(update={"failure_class": "missing-dependency"})
    known = {"rendered": [rule("remedy", "declared")], "project": project}
    assert rank(Situation(met, [tried("lesson")], **known))[0].candidate.fix.command == first


@pytest.mark.parametrize(
    ("error", "learnt", "met", "fix"),
    [
        ("cat: {}: No such file", "a", "zed", "touch a"),
        (
            "mkdir: releases/{}-site: File exists",
            "2030-01-01",
            "2030-01-02",
            "rm releases/2030-01-01*",
        ),
        ("cat: d/order-{}.csv: No such file", "10001", "10002", "fetch 10001"),
        ("{}/.git/index.lock: File exists", "/a", "/b", "rm /a/.git/index.lock"),
    ],
)
def test_a_fix_for_another_name_date_or_place_says_nothing(error, learnt, met, fix):
    lesson = tried(fix, headline=error.format(learnt))
    tiers = [ranked(lesson, error=error.format(name))[0].tier for name in (learnt, met)]
    assert tiers == [Tier.CLOSE, Tier.ELSEWHERE]


def test_a_remedys_record_is_told_only_to_someone_who_looks_back():
    record = tried("rm lock", remedy="locks.git-index")
    assert order(record, searched=True) == "rm lock"
    assert order(record, searched=True, workspace="/w") == order(record) == ""


@pytest.mark.parametrize(("cured", "expected"), [(True, "own general"), (False, "general own")])
def test_a_remedy_waits_behind_no_written_fix_that_a_trial_has_refuted(cured, expected):
    known = dict.fromkeys(TrialResult._fields) | {"seconds": 0, "position": 1, "headline": LOCKED}
    known |= {"fix": Remedy(command="own"), "recovered": cured, "near": True, "command": "a"}
    trials = [TrialResult(**known | {"same_fingerprint": True})] * 5
    general = Rendered("remedy", "rule", Remedy(command="general"), "why", True)
    assert order(written=written("own"), rendered=[general], trials=trials) == expected
