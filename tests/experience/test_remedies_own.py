"""Remedies in the settings, and what the catalogue does for every remedy."""

import os
import re
from datetime import UTC, datetime
from importlib import import_module

import pytest

from toedac.domain.errors import BadInput
from toedac.experience.diagnosis import diagnose, rulebook
from toedac.experience.diagnosis.classify import Classifier
from toedac.experience.remedies import catalogue
from toedac.experience.remedies.calls import calls_of, folder_of
from toedac.experience.remedies.catalogue import Catalogue, ShippedRule
from toedac.experience.remedies.scene import FINDERS
from toedac.settings import read_settings

CLASSIFIER = Classifier()


def own(folder, *lines):
    (folder / "settings.yaml").write_text("\n".join(["remedies:", *lines]))
    return read_settings(folder).remedies


def suggested(rules, folder, error, command="", phase="act-fail"):
    failure = diagnose(CLASSIFIER, error, command, datetime.now(UTC))
    found = Catalogue(rules).suggest(failure.model_copy(update={"phase": phase}), folder)
    return [(s.rule, str(s.fix), s.unattended) for s in found]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("answers: [missing-fil], run: a", 'answers[0]: "missing-fil" is no class of failures'),
        ("answers: [Missing-File], run: a", 'did you mean "missing-file"?'),
        ("run: a", "remedies[1]: needs answers or contains"),
        ("contains: x", "remedies[1]: needs one of run and instead"),
        ("contains: x, run: a, instead: b", "needs one of run and instead"),
        ("contains: x, run: ' '", "run: is empty"),
        ("contains: '', run: a", "contains: is empty"),
        ("contains: x, run: 'touch {paht}'", 'did you mean "path"?'),
        ("contains: x, run: 'touch {Path}'", "run: {Path} is no slot"),
        ("contains: x, run: 'touch {path9}'", "run: {path9} is no slot"),
        ("contains: x, run: 'awk {print}'", "for plain braces, write { print }"),
        ("contains: x, run: a, absent: ['{path.dir}']", "absent[0]: {path.dir} is no slot"),
        ("contains: x, run: a, exists: [../a]", 'exists[0]: "../a" must be a path in the'),
        ("contains: x, run: a, exists: ['*.c']", "* is not expanded"),
        ("contains: x, run: '{command} --help'", "run: {command} stands for a program"),
        ("contains: x, instead: 'make && A=1 ./{path}'", "instead: {path} stands for a program"),
        ("contains: x, run: 'timeout 5 bash -e {path}'", "{path} stands for a program"),
        ("contains: x, run: 'echo $({name})'", "{name} stands for a program"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, keys, said):
    with pytest.raises(BadInput) as refused:
        own(tmp_path, "- {id: a, contains: x, run: a, says: b}", f"- {{id: b, says: c, {keys}}}")
    assert "settings.yaml:3: remedies[1]" in str(refused.value)
    assert said in str(refused.value)


def test_an_id_is_used_once(tmp_path):
    with pytest.raises(BadInput, match=r':3: remedies\[1\].id: "a" is the id of remedies\[0\]'):
        own(tmp_path, *["- {id: a, contains: x, run: a, says: b}"] * 2)


@pytest.mark.parametrize(
    "command",
    [
        "{workspace}/bin/fix {path2.folder} {module.top} {path.part2}",
        "find . -name {path.name} -exec rm {} + && echo ${HOME} {1..3} {a,b} @{u}",
        "grep -c {name} a | sed 's|{host}|b|' | awk '{ print }'",
    ],
)
def test_the_shells_own_braces_are_no_mistake(tmp_path, command):
    [rule] = own(tmp_path, "- id: a", "  contains: x", "  says: b", "  run: >-", f"    {command}")
    assert rule.run == command


def test_scalars_stay_as_typed_and_a_class_may_be_ones_own(tmp_path):
    rules = own(
        tmp_path,
        "- {id: 007, answers: [licence], contains: 1.10, run: true, says: no, ask: yes}",
        "rules: [{class: licence, patterns: [seats]}]",
    )
    [rule] = rules
    assert (rule.id, rule.contains, rule.run, rule.says) == ("007", "1.10", "true", "no")
    assert rule.ask is True


def test_a_remedy_needs_its_class_its_text_and_its_files(tmp_path):
    rules = own(
        tmp_path,
        "- {id: a, answers: [missing-file], contains: SEED, exists: [seeds.sql], absent: [db],",
        "   run: make db, says: b}",
    )
    error = "cat: seed: No such file or directory"
    assert suggested(rules, tmp_path, error) == []
    (tmp_path / "seeds.sql").touch()
    assert suggested(rules, tmp_path, error) == [("a", "make db", True)]
    assert suggested(rules, tmp_path, "cat: seed: Permission denied") == []
    assert suggested(rules, tmp_path, "cat: other: No such file or directory") == []
    (tmp_path / "db").touch()
    assert suggested(rules, tmp_path, error) == []


def test_nothing_stands_in_for_a_criterion(tmp_path):
    rules = own(tmp_path, "- {id: a, contains: broken, instead: 'true', says: b, ask: true}")
    assert suggested(rules, tmp_path, "broken") == [("a", "true (instead)", False)]
    assert suggested(rules, tmp_path, "broken", phase="check-fail") == []


def test_ones_own_comes_first_and_replaces_the_shipped_one_of_its_id(tmp_path):
    last = catalogue.shipped()[-1].id
    rules = Catalogue(own(tmp_path, f"- {{id: {last}, contains: x, run: mine, says: b}}")).rules
    assert [rule.id for rule in rules].count(last) == 1
    assert (rules[0].id, rules[0].run) == (last, "mine")


def test_a_finder_that_breaks_is_logged_and_the_others_go_on(tmp_path, monkeypatch, caplog):
    monkeypatch.setitem(FINDERS, "breaks", lambda scene: [][0])
    rules = [
        ShippedRule(id="a", topic="scene", find="breaks", run="a", says="b"),
        *own(tmp_path, "- {id: b, contains: x, run: mine, says: b}"),
    ]
    assert suggested(rules, tmp_path, "x") == [("b", "mine", True)]
    assert "The remedy a could not read the project" in caplog.text


@pytest.mark.parametrize(
    ("command", "output", "folder"),
    [
        ("", "", "."),
        ("A=1 cd 'a b' && cd c; gen out/x", "", "a b/c"),
        ("(cd a && one) && gen out/x", "", "."),
        ("one && cd a && gen out/x", "", "a"),
        ("one && cd a && gen", "", None),
        ("cd $DIR && gen out/x", "", None),
        ("cd && gen out/x", "", None),
        ("echo 'cd a' && gen out/x", "", "."),
        ("bash -c 'cd a && gen out/x'", "", "a"),
        ("make -Ca", "", "a"),
        ("make -Ca > log", "", "a"),
        ("make -Ca > out/x", "", "."),
        ("python3 moves.py 2> out/x", "", "."),
        ("npm run build", "> site@1 build\n> cd a && gen", "a"),
        ("make", "make: *** [Makefile:2: all] Error 1", "a"),
        ("make", "make[1]: Entering directory '@/b'\nmake[1]: *** No rule", "b"),
        ("make", "make: Entering directory '@/b'\nmake: Leaving directory '@/b'\nmake: *** x", "."),
        ("python3 moves.py", "", None),
        ("sh itself.sh", "", "."),
        ("sh pipe.sh", "", "."),
        ("sh quoted.sh", "", None),
    ],
)
def test_the_folder_in_which_a_path_was_meant(tmp_path, command, output, folder):
    (tmp_path / "Makefile").write_text("all:\n\t@cd a && \\\n\t  gen $(OUT)\n")
    (tmp_path / "moves.py").write_text("import os; os.chdir('a')")
    (tmp_path / "itself.sh").write_text("sh itself.sh")
    (tmp_path / "quoted.sh").write_text("cat <<END\nit's\nEND\ncd a\ngen out/x\n")
    os.mkfifo(tmp_path / "pipe.sh")
    calls = calls_of(command, output.replace("@/", f"{tmp_path}/"), tmp_path)
    assert folder_of(calls, "out/x") == (folder and tmp_path / folder)


def test_the_shipped_ones_answer_what_diagnosis_knows_and_have_their_finders():
    rules = catalogue.shipped()
    known = {*CLASSIFIER.classes, *(rule.id for rule in rulebook.rules())}
    assert [name for rule in rules for name in rule.answers if name not in known] == []
    assert len({rule.id for rule in rules}) == len(rules)
    for rule in rules:
        assert rule.find or rule.answers or rule.contains, rule.id
        assert not re.search(r"sudo|--force|--hard|--no-verify|safe\.directory", rule.text), rule.id
        if rule.find:
            import_module(f"toedac.experience.remedies.{rule.topic}")
            assert rule.find in FINDERS


@pytest.mark.slow
def test_a_remedy_that_asks_does_so_again_after_it_has_worked(project):
    remedy = "{id: seed, answers: [missing-file], run: 'touch {path}', says: Empty., ask: true}"
    project.beside("home").write("settings.yaml", f"remedies: [{remedy}]")
    first = project.run("cat seed.txt", grant={"allow": ["*"]}, code=3)
    project.answer(first, "--approve")
    assert project.resume(first)["status"] == "completed"
    second = project.beside("next")
    [request] = second.run("cat seed.txt", grant={"allow": ["*"]}, code=3)["requests"]
    assert request["offer"]["command"] == "touch seed.txt"
    assert not second.exists("seed.txt")
