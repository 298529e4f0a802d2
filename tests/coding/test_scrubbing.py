"""The secrets here are made up as the tests run, so that no scanner takes this file for a leak."""

import asyncio
import base64
import json
import random
import string
import uuid
from pathlib import Path

import httpx2
import mcp
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from support.serving import served

from casenote import Client
from casenote.cli import casenote
from casenote.scrubbing import scrub, scrub_value

_CHANCE = random.Random(1)
HEX, UPPER = "0123456789abcdef", string.ascii_uppercase + "234567"


def made_up(length, alphabet=string.ascii_letters + string.digits):
    return "".join(_CHANCE.choices(alphabet, k=length))


KEYS = [
    *(prefix + made_up(40) for prefix in ("sk-", "sk-proj-", "sk-ant-api03-", "ghp_", "github_pat_", "glpat-", "AIza")),
    *(prefix + made_up(36) for prefix in ("xoxb-123-456-", "npm_", "pypi-", "sk_live_", "gsk_", "whsec_", "ya29.")),
    *(prefix + made_up(64, HEX) for prefix in ("sk-or-v1-", "dop_v1_", "shpat_", "cn_0a1b2c3d_")),
    "hf_" + made_up(34, string.ascii_letters),
    "AKIA" + made_up(16, UPPER),
    f"SG.{made_up(22)}.{made_up(43)}",
    f"eyJ{made_up(30)}.eyJ{made_up(50)}.{made_up(43)}",
]


@pytest.mark.parametrize("key", KEYS, ids=lambda key: key[:7])
def test_a_key_is_known_by_its_prefix(key):
    for around in ("use {} now.", "`{}`", '{{"text": "one\\n{}"}}', "密钥是{}。"):
        assert scrub(around.format(key)) == around.format("[redacted]")


@pytest.mark.parametrize(
    "around",
    [
        "postgresql://app:{}@db.internal:5432/shop",
        "redis://:{}@cache",
        "https://{}@sentry.example.test/1",
        "STRIPE_KEY={}",
        "client-key-data: {}",
        "<password>{}</password>",
        "CREATE USER app IDENTIFIED BY '{}';",
        "machine example.test login ci password {}",
        "https://example.test/a?X-Amz-Signature={}",
        "export DB_PASSWORD={} && make",
        "PGPASSWORD='{}' psql",
        "aws_secret_access_key = {}",
        '{{"apiKey": "{}", "region": "eu"}}',
        '{{\\"client_secret\\": \\"{}\\"}}',
        "password: {}",
        "Server=db;Pwd={};Port=1",
        "https://example.test/a?token={}&page=2",
        "https://hooks.slack.com/services/{}",
        "curl -H 'Authorization: Bearer {}' -s",
        "X-Api-Key: {}",
        "curl -s -u admin:{} localhost",
        "mysql -u root -p{} shop",
        "docker login -u ci -p {} registry",
        "deploy --api-token {} --now",
        "The password for staging is {} if you need it",
    ],
)
def test_a_secret_is_known_by_the_words_before_it(around):
    assert scrub(around.format(f"{made_up(24)}7")) == around.format("[redacted]")


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("postgres://app:p@ss!@db/shop", "postgres://app:[redacted]@db/shop"),
        ("postgres://app:pa/ss#1@db/shop", "postgres://app:[redacted]@db/shop"),
        ("a <private why='health'>b</private >c", "a c"),
        ("postgres://app:p@ss/w0rd@db/shop", "postgres://app:[redacted]@db/shop"),
        (
            "postgres://app:pw1@db/shop,redis://app:pw2@cache",
            "postgres://app:[redacted]@db/shop,redis://app:[redacted]@cache",
        ),
        ("git+https://ci:pw1@example.test/a.git@v1", "git+https://ci:[redacted]@example.test/a.git@v1"),
        ("postgres://app:pw1@db:5432/shop?as=bo@x.test", "postgres://app:[redacted]@db:5432/shop?as=bo@x.test"),
        ("http://web:8080,amqp://app:pw1@queue", "http://web:8080,amqp://app:[redacted]@queue"),
        ("smtp://bo@example.test:hunter2@mail:587", "smtp://bo@example.test:[redacted]@mail:587"),
        ("postgres://app:%40ss%21@db mysql://app:*x9s!@db", "postgres://app:[redacted]@db mysql://app:[redacted]@db"),
        ("  POSTGRES_PASSWORD: swordfish\n  PORT: 1", "  POSTGRES_PASSWORD: [redacted]\n  PORT: 1"),
        ("PASSWORD=ab;cd&ef12 password=Tr0ub4,3x&page=2", "PASSWORD=[redacted] password=[redacted]&page=2"),
        ("password=hunter2", "password=[redacted]"),
        ("DB_PASSWORD=swordfish", "DB_PASSWORD=[redacted]"),
        ('password = "correct horse battery"', 'password = "[redacted]"'),
        ("a -----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY----- b", "a [redacted] b"),
        ("a -----BEGIN OPENSSH PRIVATE KEY-----\ncut short", "a [redacted]"),
        ("a <private>b\n<private>c</private> d</private>e <PRIVATE>f</PRIVATE>g", "a e g"),
        ("a <private>never closed", "a "),
    ],
)
def test_weak_passwords_private_keys_and_private_passages(text, left):
    assert scrub(text) == left


@pytest.mark.parametrize(
    "text",
    [
        "password = os.environ['DB_PASSWORD']",
        "token = get_token(user); self.token = token",
        "max_tokens=4096, tokenizer=bert-base-uncased",
        "def connect(api_key: str | None, auth: httpx2.Auth):",
        "api_key=settings.openai_key",
        "export GITHUB_TOKEN=$CI_TOKEN PASSWORD=${SECRET} API_KEY=<your key>",
        "The password is wrong, and the token was expired. password: required",
        "Pass it to `requests.get`; the tests pass: 12",
        "sk-learn-compatible-models, task-scheduler-configuration, npm_config_registry_override",
        "https://example.test:8080/users/@ada git@example.test:team/repo.git",
        "PRIMARY_KEY=id SORT_KEY=created_at SSH_KEY=~/.ssh/id_ed25519 <token>${token}</token> the <private key> file",
        "file://C:/lib/pkg@1.2 http://[::1]:80/pkg@1.2 https://example.test:8080/pkg@1.2",
        'Keep <private reason="x"/> and the rest. Each row is identified by "order_id"',
        'CACHE_KEY = "user_profile_v2" docker://node:18-alpine/x@sha256:ab',
        "postgres://app:%s@db postgres://app:%DB_PASS%@db postgres://app:***@db password=%(pw)s password: *string",
        "password: string\nlogin(password=entered,user) git+ssh://git@example.test:team/repo.git@v1",
        "mkdir -p src/app; PWD=/home/ada/shop",
        "-----BEGIN PUBLIC KEY-----\nabc\n-----END PUBLIC KEY-----",
    ],
)
def test_code_and_prose_are_left_alone(text):
    assert scrub(text) == text


@given(st.binary(min_size=16, max_size=48), st.sampled_from(["{}", "commit {}", "id={}", '"key": "{}"', "sha256:{}"]))
def test_hashes_and_ids_are_left_alone(data, around):
    for form in (data.hex(), uuid.UUID(bytes=data[:16]), base64.b64encode(data).decode()):
        assert scrub(around.format(form)) == around.format(form)


@given(st.lists(st.sampled_from([*KEYS[:2], "password", "=", ": ", '"', "a1b2c3d4e5", " ", "\n", "://u:", "@"])))
def test_no_key_is_left_wherever_it_stands(parts):
    assert not any(key in scrub(" ".join(parts)) for key in KEYS[:2])


def test_a_json_value_keeps_its_shape():
    value = {"password": "swordfish", "tokens": 12, "runs": [{"log": f"with {KEYS[0]}", "id": made_up(32, HEX)}]}
    hidden = {"password": "[redacted]", "runs": [value["runs"][0] | {"log": "with [redacted]"}]}
    assert scrub_value(value) == value | hidden


CHAT = [
    {"role": "user", "content": f"Deploy with {KEYS[0]}<private>, as I am leaving in May</private>"},
    {"role": "assistant", "content": "<private>Congratulations</private>"},
]
SCRUBBED = ["Deploy with [redacted]"]


def test_messages_are_scrubbed_only_if_asked_and_are_still_known_again(memory):
    [note] = memory.add_messages(CHAT, scrub=True, metadata={"password": "swordfish"})
    assert ([note.text], note.metadata) == (SCRUBBED, {"password": "[redacted]"})
    assert memory.add_messages(CHAT, scrub=True) == []
    assert KEYS[0] in memory.scoped("plain").add_messages(CHAT)[0].text


@pytest.mark.one_database
def test_every_way_in_can_scrub_messages(db, memory):
    async def over_mcp(url):
        async with mcp.Client(f"{url}/mcp") as client:
            await client.call_tool("add_messages", {"messages": CHAT, "scrub": True, "thread": "mcp"})

    with served(memory) as url, Client(url) as client:
        client.add_messages(CHAT, scrub=True, thread="client")
        httpx2.post(f"{url}/v1/messages", json={"messages": CHAT, "scrub": True, "thread": "rest"}, trust_env=False)
        asyncio.run(over_mcp(url))
    CliRunner().invoke(casenote, ["add", "--messages", "--scrub", json.dumps(CHAT), "--db", db])
    assert [note.text for note in memory.list()] == SCRUBBED * 4


def test_an_export_is_scrubbed_whole(memory):
    note = memory.add(f"Deploy with {KEYS[0]}")
    memory.update(note.id, f"Deploy the shop with {KEYS[0]}", source=f"https://example.test/?token={KEYS[0]}")
    recall = memory.recall(f"Deploy the shop with {KEYS[0]}")
    memory.feedback(recall.id, 1, [f"export KEY={KEYS[0]}"], f"Use {KEYS[0]}")
    memory.recall(f"Deploy the shop with {KEYS[0]}")
    memory.update(note.id, "Deploy the shop from the release branch")
    memory.add("<private>All of it</private>")
    memory.export("all.jsonl")
    copy = memory.scoped("copy")
    copy.import_file("all.jsonl", scrub=True)
    copy.export("copy.jsonl")
    assert KEYS[0] not in Path("copy.jsonl").read_text() and len(copy.recalls()) == 2
    assert "[redacted]" in copy.get_recall(recall.id).prompt
