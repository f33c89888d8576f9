import shlex

from harness import attempts


def test_the_example_meets_a_failure_and_completes(project):
    told = project.json("init", "my tasks/first")
    report = project.json(*shlex.split(told["next"])[1:])
    assert (report["status"], attempts(report)) == ("completed", [2])
    assert project.lines("my tasks/first/greetings/hello.txt") == ["Hello, world"]
    [match] = project.json("recall", "--target", "Write a greeting")["matches"]
    assert match["fix"] == "mkdir -p greetings"


def test_nothing_is_overwritten(project):
    assert "toedac run task.yaml" in project.toedac("init").stdout
    project.write("task.yaml", "mine")
    assert "exists already" in project.toedac("init", code=2).stderr
    assert "Not a directory" in project.toedac("init", "task.yaml", code=2).stderr
    assert project.lines("task.yaml") == ["mine"]
