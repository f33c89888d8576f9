"""Which values are masked without being declared. All of them are made up."""

import re
from re import _parser

import pytest

from toedac.domain.errors import BadInput
from toedac.execution.processes.spool import Captured
from toedac.execution.secrets.shapes import SHAPES
from toedac.execution.secrets.vault import Unrevealable, Vault
from toedac.storage.address import conninfo_for

MADE_UP = "MadeUp7Value"
LONG = "0a1b2c3d" * 4


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        *(
            (name, MADE_UP, MADE_UP)
            for name in ("PGPASSWORD", "MYSQL_PWD", "npm_config__authToken", "STRIPE_KEY", "GH_PAT")
        ),
        *((name, MADE_UP, MADE_UP) for name in ("SSHPASS", "DBPASS", "DB_PW", "smtpPass")),
        ("CFG", f'{{"user": "me", "db": {{"password":"{MADE_UP}"}}}}', MADE_UP),
        ("CFG", f'[{{"token": "{MADE_UP}"}}, {{"token": "{LONG}"}}]', MADE_UP),
        ("CFG", f"{{'apiKey': '{MADE_UP}'}}", MADE_UP),
        ("CFG", r'{"password": "Made\"Up7"}', 'Made"Up7'),
        ("AWS_SECRET_ACCESS_KEY", "/MadeUp/" + LONG, "/MadeUp/" + LONG),
        ("VAULT_SECRET_ID", LONG, LONG),
        ("DB_PASS", "hunter2", "hunter2"),
        ("DB_PASS", "correct horse battery", "correct horse battery"),
        ("DB_PASS", "83619204", "83619204"),
        ("API_TOKEN", f"{MADE_UP}\r\n", MADE_UP),
        ("SIGNING_KEY", f"-----BEGIN KEY-----\n{LONG}\n-----END KEY-----", LONG),
        ("HTTPS_PROXY", f"http://me:{MADE_UP}@proxy:3128", MADE_UP),
        ("BROKER", "amqp://me:Made%40Up7@host/x", "Made@Up7"),
        ("REDIS_URL", "redis://:Made@Up7x@host", "Made@Up7x"),
        ("SENTRY_DSN", f"https://{LONG}@example.org/1", LONG),
        ("SLACK_WEBHOOK_URL", f"https://example.org/services/T1/{LONG}", LONG),
        ("FEED", f"https://example.org/?page=2&api_key={MADE_UP}", MADE_UP),
        ("TOEDAC_DATABASE_URL", f"postgresql:///db?host=/run&password={MADE_UP}", MADE_UP),
        ("TOEDAC_DATABASE_URL", r"host=db password='Made \'Up' user=me", "Made 'Up"),
        ("SQL_CONNECTION_STRING", f"Server=db;Uid=me;Pwd={MADE_UP};", MADE_UP),
        ("JAVA_OPTS", f"-Xmx1g -Ddb.password={MADE_UP}", MADE_UP),
    ],
)
def test_a_credential_is_masked_and_put_back_in_a_later_session(name, value, secret):
    text = f"{value} and {secret}"
    vault = Vault((), {name: value})
    masked = vault.mask(text)
    assert secret not in masked
    assert vault.mask(masked) == masked
    assert vault.finds_secret(secret.encode())
    assert Vault((), {name: value}).reveal(masked) == text


ORDINARY = {
    "PWD": "/home/me/shop-2",
    "OLDPWD": "/home/me/Other1",
    "SSH_AUTH_SOCK": "/tmp/ssh-XXa1B2/agent.12",
    "TOKENIZERS_PARALLELISM": "false",
    "MAX_TOKENS": "4096",
    "MAX_TOKEN": "10000000",
    "PASSWORD_MIN_LENGTH": "12",
    "USE_AUTH": "true",
    "DB_PASSWORD_FILE": "Secrets/db1",
    "GOOGLE_APPLICATION_CREDENTIALS": "keys/Account-1.json",
    "SSH_KEY": "~/.ssh/id_ed25519",
    "KEYBOARD": "de-latin1",
    "SORT_KEY": "created_at_2",
    "LOOKUP_KEY": "user_name",
    "TOEDAC_IDEMPOTENCY_KEY": LONG,
    "AUTH_URL": "https://example.org/oauth2",
    "AUTH_PROVIDER": "oauth2-proxy",
    "AUTH_CLIENT_ID": "web-client-1",
    "SECRET_NAME": "prod/db-1",
    "DATABASE_URL": "sqlite:///var/App1.db",
    "POSTGRES_PASSWORD": "postgres",
    "MYSQL_ROOT_PASSWORD": "password123",
    "DB_PASSWORD": "shop-2",
    "API_KEY": "test",
    "OPENAI_API_KEY": "dummy-api-key",
    "AWS_SECRET_ACCESS_KEY": "testing",
    "SECRET_KEY": "development",
    "EMPTY_TOKEN": "",
    **dict.fromkeys(("BYPASS", "COMPASS", "GIT_ASKPASS", "PW_TEST_REPORTER"), "North-by-9"),
    "PASS_COUNT": "123456780",
    "TAGS": '{"key": "Release-2024", "token_url": "Oauth2/token"}',
}


@pytest.mark.parametrize("name", ORDINARY)
def test_an_ordinary_value_spoils_no_command_file_or_output(name):
    vault, value = Vault((), ORDINARY), ORDINARY[name]
    command, output = f"{name}={value} make {value}", f"ran {value} twice".encode()
    assert vault.mask(command) == command
    assert not vault.finds_secret(command.encode())
    assert vault.mask_output(Captured(output, size=len(output))) == output


def test_a_common_word_is_hidden_where_output_calls_it_a_password():
    output = b"PGPASSWORD=swordfish\nhost=db password=swordfish\nswordfish\nUSE_AUTH=true"
    vault = Vault((), {"PGPASSWORD": "swordfish", "USE_AUTH": "true"})
    masked = vault.mask_output(Captured(output, size=len(output)))
    assert masked == b"PGPASSWORD=[masked]\nhost=db password=[masked]\nswordfish\nUSE_AUTH=true"


def test_a_tasks_own_credential_is_hidden_from_readers_and_kept_for_commands():
    vault, text = Vault((), {}), f"{MADE_UP} {LONG} Build-77 PGPASSWORD=swordfish"
    vault.note({"API_TOKEN": MADE_UP, "VERSION": "Build-77", "PGPASSWORD": "swordfish"})
    vault.note({"API_TOKEN": LONG})
    printed = vault.mask_output(Captured(text.encode(), size=len(text))).decode()
    assert printed == "[masked:API_TOKEN] [masked:API_TOKEN] Build-77 PGPASSWORD=[masked]"
    assert (vault.mask(text), vault.reveal("[masked:API_TOKEN]")) == (text, LONG)


def test_a_sandboxed_task_gets_back_only_what_it_had():
    vault = Vault((), {"DB_PASSWORD": MADE_UP}, sealed=True)
    with pytest.raises(Unrevealable, match="variable DB_PASSWORD"):
        vault.reveal("[masked:DB_PASSWORD]")
    assert vault.reveal(vault.mask(MADE_UP)) == MADE_UP


def test_a_token_is_masked_alike_whether_or_not_a_variable_holds_it():
    token = "ghp_" + LONG
    assert Vault((), {"GH_TOKEN": token}).mask(token) == Vault((), {}).mask(token) != token


def test_no_part_of_overlapping_secrets_is_left():
    vault = Vault((), {"A_TOKEN": "MadeUp7Both", "B_TOKEN": "7BothMore9"})
    masked = vault.mask("MadeUp7BothMore9")
    assert (re.sub(r"\[.*?\]", "", masked), vault.reveal(masked)) == ("", "MadeUp7BothMore9")


@pytest.mark.parametrize("text", ["{}\n", "/login?token%3D{}", "x{}"])
def test_the_servers_tokens_are_found_in_files(text):
    assert Vault((), {}).finds_secret(text.format("toedac_" + "0a" * 24).encode())


@pytest.mark.parametrize("password", ["a@MadeUp", "MadeUp/a"])
def test_a_password_that_breaks_the_database_url_is_not_shown(password):
    with pytest.raises(BadInput, match="%40") as refusal:
        conninfo_for(f"postgresql://me:{password}@localhost/db")
    assert "MadeUp" not in str(refusal.value)


def may_give_up_a_run(pattern):
    """Whether it can read without bound and then fail, to start again one place further on."""
    entered = False
    for item in (parsed := _parser.parse(pattern)):
        kind, detail = item
        if kind in (_parser.ASSERT, _parser.ASSERT_NOT):
            if entered or detail[1].getwidth()[1] > 1000:
                return True
            continue
        least, most = _parser.SubPattern(parsed.state, [item]).getwidth()
        if entered and least:
            return True
        entered |= most > 1000
    return False


def test_no_shape_reads_a_run_twice():
    assert may_give_up_a_run(r"sk-(?=[\w-]*[A-Z0-9])[\w-]{20,}")
    assert may_give_up_a_run(r"eyJ[\w-]{8,}\.eyJ")
    assert [shape.pattern for shape in SHAPES if may_give_up_a_run(shape.pattern)] == []


@pytest.mark.parametrize("piece", ["sk-banka-", "eyJ-", "-----BEGIN PRIVATE KEY-----.", "://a:b"])
def test_a_long_run_of_near_misses_is_left_alone_and_hides_no_token(piece):
    run, token = piece * 60_000, "sk-" + LONG
    assert Vault((), {}).mask(f"{run} {token}") == f"{run} {Vault((), {}).mask(token)}"
