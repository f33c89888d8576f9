import pytest

from toedac.execution.processes.spool import Captured
from toedac.execution.secrets.vault import Vault

SECRET = "c0rrect/horse+battery"
TOKEN = "ghp_" + "a1B2" * 9


def test_a_secret_reaches_commands_and_nothing_that_is_stored_or_shown(project):
    project.write("hooks.py", "import os\ndef f(): print(os.environ['KEY'])")
    project.task(
        {
            "run": 'echo "$KEY" | tee seen; echo "COPY=$KEY" > "$TOEDAC_OUTPUT"; touch "n-$SHAPED"',
            "outputs": ["COPY"],
            "artifacts": ["seen", "n-*"],
        },
        {"call": "hooks:f"},
        f'test "$COPY" = "$KEY" && test {TOKEN} = "$SHAPED"',
        'test -e ok || { echo "error: bad key $KEY"; exit 1; }',
        goal=f"Use {SECRET}",
        criteria=[
            {"id": "c", "file": "seen", "contains": "${KEY}"},
            {"id": "d", "run": "echo $COPY"},
        ],
        secrets=["KEY"],
    )
    project.env.update(KEY=SECRET, SHAPED=TOKEN)
    shown = project.toedac("run", "task.json", code=3)
    report = project.json("show", project.latest()["id"])
    project.answer(report, "--fix", f"echo {SECRET} > ok", "--text", f"it is {SECRET}")
    project.resume(report)
    assert project.lines("ok") == project.lines("seen") == [SECRET]
    everything = project.stored_bytes().decode() + shown.stdout + shown.stderr
    assert "[masked:KEY]" in everything
    assert SECRET not in everything
    assert TOKEN not in everything


def test_a_missing_secret_is_refused_before_anything_is_stored(project):
    assert "KEY" in project.toedac("run", project.task(secrets=["KEY"]), code=2).stderr
    assert project.json("list") == []


@pytest.mark.slow
def test_a_token_written_in_the_file_works_again_on_resume(project):
    report = project.run("cat ok", f"echo {TOKEN} > used", code=3)
    assert "token" in project.answer(report, "--fix", f"echo {TOKEN}x", code=2).stderr
    project.answer(report, "--fix", "touch ok")
    project.resume(report)
    assert project.lines("used") == [TOKEN]


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        ("key=AKIAABCDEFGH12345678;", "AKIAABCDEFGH12345678"),
        ("sk-ant-api03-" + "Ab1" * 10, "Ab1Ab1"),
        (f"\x1b[1m{TOKEN}", TOKEN),
        ("Authorization: Bearer " + "q" * 30, "qqqq"),
        ("postgresql://me:hunter2@db/x", "hunter2"),
        ("-----BEGIN RSA PRIVATE KEY-----\nMIIE\nabcd\n-----END RSA PRIVATE KEY-----", "MIIE"),
        ("?k=c0rrect%2Fhorse%2Bbattery", "horse"),
    ],
)
def test_token_shapes_are_masked_and_can_be_put_back(text, hidden):
    vault = Vault(["KEY"], {"KEY": SECRET})
    masked = vault.mask(text)
    assert hidden not in masked
    assert (vault.mask(masked), vault.reveal(masked)) == (masked, text)


def test_ordinary_text_is_left_alone():
    text = "task-runner-for-long-running-agents http://h:80/a@b http://u:$PASS@h sk-learn"
    assert Vault((), {}).mask(text) == text


def test_half_a_secret_does_not_survive_at_a_cut():
    half = SECRET.encode()
    captured = Captured(b"x" * 999 + half[:12], half[12:] + b"y" * 999, size=10**6)
    masked = Vault(["KEY"], {"KEY": SECRET}).mask_output(captured)
    assert half[:12] not in masked
    assert half[12:] not in masked


@pytest.mark.slow
def test_encoded_forms_and_a_functions_subprocess_are_masked(project):
    project.write("hooks.py", "import os\ndef f(): os.system('echo from a child $KEY')")
    encode = 'for prefix in "" u: us:; do echo "$prefix$KEY" | base64; done'
    told = project.toedac(
        "run", project.task(encode, {"call": "hooks:f"}, secrets=["KEY"]), KEY=SECRET
    )
    assert project.evidence(project.latest(), "a, attempt").count(b"[masked:KEY.base64") == 3
    assert project.evidence(project.latest(), "b, attempt") == b"from a child [masked:KEY]\n"
    assert SECRET not in told.stdout + told.stderr


def test_an_undo_waits_for_its_secret(project):
    action = {"run": "false", "undo": 'echo "$KEY" > undone'}
    report = project.run(action, secrets=["KEY"], env={"KEY": SECRET}, code=3)
    assert "KEY" in project.toedac("cancel", report["id"], code=2).stderr
    assert not project.exists("undone")
    assert project.resume(report, code=1, KEY=SECRET)["status"] == "cancelled"
    assert project.lines("undone") == [SECRET]


def test_a_lost_token_in_an_output_stops_only_commands_that_use_it(project):
    action = {"run": 'echo "DB=x://me:$(echo p)w@h" > "$TOEDAC_OUTPUT"', "outputs": ["DB"]}
    report = project.run(action, "cat ok", "touch free", "echo $DB", code=3)
    project.answer(report, "--fix", "touch ok")
    assert "in the variable DB" in project.resume(report, code=3)["requests"][0]["question"]
    assert project.exists("free")


@pytest.mark.slow
def test_credentials_that_nobody_declared_stay_out_and_the_task_still_works(project):
    project.write("compose.yaml", "POSTGRES_PASSWORD: postgres")
    (passwords := project.write("passwords", "*:*:*:*:MadeUpInFile1\n")).chmod(0o600)
    project.env.update(
        API_TOKEN="MadeUpToken1",
        BROKER="amqp://me:MadeUpInUrl1@host",
        POSTGRES_PASSWORD="postgres",
        PGPASSFILE=str(passwords),
    )
    leak = 'env | grep deUp | tee seen; cat passwords; echo "COPY=$API_TOKEN" > "$TOEDAC_OUTPUT"'
    report = project.run(
        {"run": leak, "outputs": ["COPY"], "artifacts": ["seen"]},
        'test -e ok || { echo "error: MadeUpInUrl1 is refused"; exit 1; }',
        'test "$COPY" = "$API_TOKEN" && grep postgres compose.yaml',
        code=3,
    )
    project.answer(report, "--fix", "echo MadeUpToken1 > ok", "--text", "it is MadeUpInFile1")
    project.resume(report)
    stored = project.stored_bytes().decode()
    assert "MadeUp" not in stored
    assert "POSTGRES_PASSWORD: postgres" in stored
    assert project.lines("ok") == ["MadeUpToken1"]


@pytest.mark.slow
def test_credentials_among_inputs_and_outputs_are_in_the_log_alone_and_survive_a_resume(project):
    project.write("../issued", "MadeUpOut1")
    login = 'echo "SESSION_TOKEN=$(cat ../issued)" | tee "$TOEDAC_OUTPUT"'
    use = 'echo "error: $API_TOKEN $SESSION_TOKEN" | tee ../seen; test -e ok'
    name = project.task({"run": login, "outputs": ["SESSION_TOKEN"]}, use, inputs={"API_TOKEN": ""})
    ran = project.toedac("run", name, "--set", "API_TOKEN=MadeUpIn1", code=3)
    assert ran.stderr.count("will hold API_TOKEN, SESSION_TOKEN in clear") == 1
    report = project.show(project.latest()["id"])
    project.answer(report, "--fix", "touch ok; rm ../seen")
    assert project.resume(report)["variables"]["SESSION_TOKEN"] == "MadeUpOut1"
    assert project.lines("../seen") == ["error: MadeUpIn1 MadeUpOut1"]
    shown = project.toedac("show", report["id"]).stdout
    assert "MadeUp" not in f"{ran.stdout}{ran.stderr}{shown}{project.timeline(report['id'])}"
    project.toedac("export", report["id"], "../export")
    files = (file for file in (project.folder / "../export").rglob("*") if file.is_file())
    assert [file.name for file in files if b"MadeUp" in file.read_bytes()] == ["event.log"]
