import json
import os

import pytest

import evalstore
from evalstore import InputError, RunStopped
from evalstore.secrets.redaction import Redactor
from evalstore_objects import canonical
from harness import EXACT
from server import completion, failure

KEY = "sk-4f9a1c77e2b84d0f/+Zq"


def assert_nowhere(folder, *printed):
    assert b"4f9a1c77" not in folder.stored_bytes() + "".join(printed).encode()


def test_a_key_from_dotenv_is_sent_and_its_echoes_are_replaced(model, server):
    folder = model(3, 'api_key_env = "GATEWAY"')
    folder.write(".env", f"\ufeffexport GATEWAY='{KEY}'\r\n".encode())
    replies = {"0": completion(f"It is {KEY}", reasoning=KEY), "1": failure(400, "x" * 290 + KEY + "y" * 999)}
    server.script = lambda request: replies.get(request.text, completion("2"))
    done = folder.cli("run", "-m", f"with {KEY}")
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert folder.trial().output == "It is [secret:GATEWAY]"
    assert [folder.trial(case).redacted for case in ("c0", "c1", "c2")] == [True, True, False]
    folder.api.export("app", folder.path / "out")
    assert_nowhere(folder, done.stdout, done.stderr, folder.read("out/outputs.jsonl"), folder.read("out/run.json"))


def test_a_stop_shows_and_journals_no_key(model, server):
    folder = model(2, 'api_key_env = "GATEWAY"\nconcurrency = 1')
    server.first(completion(KEY), failure(401, f"Incorrect key {KEY}"))
    errors = folder.cli("run", status=4, env={"GATEWAY": KEY}).stderr
    assert "Incorrect key [secret:GATEWAY]" in errors
    assert_nowhere(folder, errors)


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        'http = "{url}/?api_key={key}"',
        'http = "{url}/?key=${{OPAQUE}}"',
        'http = "http://user:{key}@{host}"',
        'http = "{url}"\nheaders = {{ Authorization = "Bearer {key}" }}',
        'http = "{url}"\nheaders = {{ X-Anything = "${{OPAQUE}}" }}',
        'http = "{url}"\nbody = {{ q = "{{{{ input }}}}", token = "{key}" }}',
    ],
)
def test_a_key_in_a_url_a_header_or_a_body(folder, server, settings):
    key, env = KEY[:-4], {"OPAQUE": KEY[:-4]}
    server.script = lambda request: [request.path, request.headers, request.body]
    folder.project(1, "[systems.app]\n" + settings.format(url=server.url, host=server.url[7:], key=key))
    printed = [folder.cli(*line.split(), env=env).stdout for line in ("run --dry-run", "run", "status", "cat app")]
    [request] = server.requests
    assert key in str(request) or request.headers["authorization"].startswith("Basic ")
    assert folder.trial().redacted and "cannot see what is behind a service" in printed[2]
    assert_nowhere(folder, *printed)


def test_a_providers_key_goes_to_no_other_host(model, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.first(failure(401))
    with pytest.raises(RunStopped, match=r"no key was sent.*api_key_env"):
        model(name="openai/m").api.run()
    assert KEY not in str(server.requests[0])
    model(1, 'api_key_env = "OPENAI_API_KEY"', "openai/m").api.run()
    assert KEY in str(server.requests[1])


def test_a_local_server_needs_no_key_but_a_header_needs_its_variable(model):
    assert model(1, 'api_key_env = "OPENAI_API_KEY"').api.run().measures["correct"].mean == 1
    with pytest.raises(InputError, match="needs UNSET, which is not set"):
        model(1, 'headers = { X-Team = "${UNSET}" }').api.run()


@pytest.mark.parametrize("word", ["ollama", "test", "EMPTY", "not-needed", "sk-no-key-required", "anything"])
def test_a_placeholder_key_leaves_answers_alone(model, server, monkeypatch, word):
    monkeypatch.setenv("LOCAL_API_KEY", word)
    server.first(completion(f"Try {word}."))
    folder = model(1, 'api_key_env = "LOCAL_API_KEY"')
    folder.api.run()
    assert (folder.trial().output, folder.trial().redacted) == (f"Try {word}.", False)


def test_an_import_is_redacted(folder):
    folder.project(2).write(".env", f"OPENAI_API_KEY={KEY}")
    folder.imported("app", [{"id": "c0", "output": {"key": KEY}}, {"id": "c1", "error": KEY}])
    assert folder.trial().redacted and folder.api.verify().ok
    assert_nowhere(folder)


def test_code_that_holds_a_key_is_hashed_but_not_stored(folder, tmp_path):
    folder.project(1, app=f"import os\ndef answer(text): return int(os.environ['MY_TOKEN'] != '{KEY}')")
    folder.write(".env", f"MY_TOKEN={KEY}")
    assert folder.api.run().measures["correct"].mean == 1 and "MY_TOKEN" not in os.environ
    folder.api.export("app", tmp_path / "out")
    assert "app.py" in folder.api.verify(tmp_path / "out").not_checked[0].reason
    assert_nowhere(folder)


def test_a_key_in_place_of_its_name_is_not_repeated(folder):
    folder.project(1, f'{EXACT}[systems.app]\nmodel = "ollama/m"\napi_key_env = "{KEY}"')
    assert_nowhere(folder, folder.cli("run", status=2).stderr)


def test_init_has_git_ignore_dotenv(folder):
    folder.write(".gitignore", "build")
    evalstore.init(folder.path, "model")
    folder.write(".env", folder.read(".env.example"))
    folder.commit()
    assert ".env" not in folder.git("ls-files").split() and folder.read(".gitignore") == "build\n.env\n"
    assert folder.api.dry_run().calls == 4


RANDOM = "Zq81mK4f9a1c77e2b84dXw0f5TtB"
PEM = f"-----BEGIN PRIVATE KEY-----\n{RANDOM}\n{RANDOM[::-1]}\n-----END PRIVATE KEY-----"


@pytest.mark.parametrize(
    ("name", "value", "shown"),
    [
        *((name, RANDOM, RANDOM) for name in ("PGPASSWORD", "NGROK_AUTHTOKEN", "API_KEY2", "apikey", "CACHE_KEY")),
        ("AWS_SECRET_ACCESS_KEY", f"/{RANDOM}", f"/{RANDOM}"),
        ("DB_PASSWORD", ".winter-2024!", ".winter-2024!"),
        ("DB_PASSWORD", "123456789012", "123456789012"),
        ("DB_PASSWORD", 'a "quoted\\" pass 2024', 'a \\"quoted\\\\\\" pass 2024'),
        ("KEY_PASSPHRASE", "correct horse battery staple", "correct horse battery staple"),
        ("AUTH_HEADER", f"Bearer {RANDOM}", RANDOM),
        ("OPENAI_API_KEYS", f"sk-0000000000000,{RANDOM}", RANDOM),
        ("GOOGLE_CREDENTIALS", json.dumps({"private_key": PEM}), RANDOM),
        ("PRIVATE_KEY", PEM, PEM),
        ("DATABASE_URL", "postgresql://app_user:winter2024@localhost/db", "winter2024"),
        ("GIT_REMOTE", f"https://{RANDOM}@localhost/repository", RANDOM),
        ("A_TOKEN", f"sk-ant-api03-{RANDOM}", f"sk-ant-api03-{RANDOM[:13]}"),
        ("A_TOKEN", RANDOM, RANDOM[-20:]),
    ],
)
def test_keys_are_found_by_name_in_any_form(monkeypatch, name, value, shown):
    monkeypatch.delenv("PYTEST_CURRENT_TEST")  # It holds the value too.
    monkeypatch.setenv(name, value)
    redactor, text = Redactor(), f"<{shown}> <{shown}>"
    assert redactor.may_be_in(canonical.encode(text))
    assert redactor.redact(text) == f"<[secret:{name}]> <[secret:{name}]>"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "postgresql://app_user@localhost/db?sort_key=created_at"),
        ("PARTITION_KEY", "customer_id_2024"),
        ("GIT_AUTHOR_EMAIL", "someone2024@example.invalid"),
        ("TOKENIZER", "meta-llama/Llama-3.1-8B-Instruct"),
        ("AUTH_METHOD", "oauth2_client_credentials"),
        ("OAUTH_CALLBACK", "https://example.invalid/oauth2/callback"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/etc/keys/account-2024.json"),
        ("SSH_AUTH_SOCK", "/tmp/ssh-a1b2c3d4e5f6/agent.12"),
        ("SECRET_NAME", "prod/payments/stripe-2024"),
    ],
)
def test_ordinary_settings_are_left_alone(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert Redactor().redact(value) == value and Redactor().without_credentials({name: value}) == {name: value}


def test_a_run_says_which_answers_it_changed_even_for_an_overridden_key(folder, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", RANDOM[::-1])
    folder.project(3, app=f"def answer(text): return '{RANDOM}' if text == '1' else text")
    folder.write(".env", f"MY_TOKEN={RANDOM}")
    notice = "secrets were redacted in 1 trial of app before scoring: c1; c1 now has [secret:MY_TOKEN]"
    assert notice in folder.api.run().notes
    assert_nowhere(folder)


def test_cutting_a_commands_stderr_leaves_no_part_of_a_key(folder, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", RANDOM)
    folder.write("app.sh", f"printf '%s%{(64 << 10) - 7}s' $MY_TOKEN end >&2; exit 1")
    folder.project(1, f'{EXACT}[systems.app]\ncommand = ["sh", "app.sh"]').api.run()
    assert RANDOM[-7:].encode() not in folder.stored_bytes()


def test_a_tasks_files_are_stored_without_keys(folder):
    folder.project([{"id": "c0", "input": "", "fixture": "repo", "tests": "hidden"}], '[scorers.ok]\ntype = "verifier"')
    for path in (".env", "repo/.env.local", "hidden/settings.py"):
        folder.write(path, f"MY_API_KEY={RANDOM}")
    assert "repo/.env.local, hidden/settings.py" in folder.imported("app", {"c0": ""}).notes[0]
    assert b"MY_API_KEY=[secret:MY_API_KEY]" in folder.stored_bytes()
    assert_nowhere(folder)


@pytest.mark.parametrize("content", [b"A=\0b", b"A\0=b", b"'A=B'=c"])
def test_a_dotenv_that_no_environment_can_hold_is_named(folder, content):
    folder.project(1, app="def answer(text): return text").write(".env", content)
    with pytest.raises(InputError, match=r"^\.env"):
        folder.api.run()


@pytest.mark.parametrize(
    ("path", "text", "is_stored"),
    [
        ("conf/client.py", f'client = OpenAI(api_key="sk-proj-{RANDOM}")', False),
        ("conf/client.py", f'HEADERS = {{"Authorization": "Bearer {RANDOM}"}}', False),
        ("conf/app.yaml", f"search:\n  api_key: {RANDOM}", False),
        ("conf/account.json", json.dumps({"private_key": PEM}), False),
        ("conf/.env.production.local", "DB_PASSWORD=4f9a1c77", False),
        ("conf/client.py", "client = OpenAI(api_key=settings.production_api_key_for_gpt4omini)", True),
        ("conf/client.py", 'URL = f"postgres://{user}:{password}@db2host/app"', True),
        ("conf/help.md", f"Set it to AKIAIOSFODNN7EXAMPLE, as of commit {RANDOM}.", True),
    ],
    ids=range(8),  # A test's id is put into the environment.
)
def test_a_file_with_a_key_that_no_variable_has_is_only_hashed(folder, path, text, is_stored):
    config = f'{EXACT}[systems.app]\npython = "app:answer"\nfiles = ["conf"]'
    folder.project(1, config, "def answer(text): return text").write(path, text)
    folder.api.run()
    assert (text.encode() in folder.stored_bytes()) == is_stored
    assert folder.api.dry_run(reuse="app").reused == 1


@pytest.mark.parametrize(
    "words", [["--token", RANDOM], ["-H", f"Authorization: Bearer {RANDOM}"], [f"curl -H 'x-api-key: {RANDOM}'"]]
)
def test_a_key_in_a_command_is_passed_on_but_not_stored(folder, words):
    folder.project(1, f"{EXACT}[systems.app]\ncommand = {json.dumps(['echo', *words])}").api.run()
    assert "[secret:" in folder.trial().output and folder.api.status().refs[0].changed == []
    assert_nowhere(folder)
