def test_a_task_joins_a_thread_by_its_id(project):
    first = project.run("true", goal="First")
    second = project.json(
        "run", project.task("true", goal="Second"), "--thread", first["thread"][:5]
    )
    other = project.run("true", goal="Other")
    threads = [
        (thread["id"], thread["title"], thread["tasks"]) for thread in project.json("threads")
    ]
    assert threads == [
        (other["thread"], "Other", [other["id"]]),
        (first["thread"], "First", [first["id"], second["id"]]),
    ]
    assert "no thread" in project.toedac("run", "task.json", "--thread", "0000", code=2).stderr


def test_auto_decides_by_meaning_says_which_and_offers_the_unfinished_task(learner):
    report = learner.run("false", goal="Publish the quarterly sales report", code=3)
    learner.run("true", goal="Rotate the TLS certificates of the mail server")

    def told(goal):
        return learner.toedac("run", learner.task("true", goal=goal), "--thread", "auto").stderr

    for goal in ("Put this quarter's revenue report online", "发布季度销售报告"):
        said = told(goal)
        assert f"continues thread {report['thread'][:8]}" in said
        assert f"toedac resume {report['id'][:8]}" in said
    assert "opens a new one" in told("Fix the flaky login test")
    assert [len(thread["tasks"]) for thread in learner.json("threads")] == [1, 3, 1]
