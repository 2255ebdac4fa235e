"""A run's identity covers what its system read."""

import sqlite3
import sys
from functools import partial

import pytest

from evalstore import InputError, Project, RunStopped
from evalstore.render.changes import change_text
from harness import EXACT, numbered

pytestmark = pytest.mark.slow


def changed(folder):
    return {change.what: change.detail for change in folder.api.status().refs[0].changed}


def reused(folder):
    return folder.api.dry_run(reuse="app").reused


def stored_bytes(folder):
    objects = folder.store.objects
    return b"".join(objects.read(name)[1] for name in objects.hashes(""))


def app(folder, returns, before="", cases=2):
    """A system that is right while `returns` is empty."""
    header = "import glob, os, sqlite3, subprocess\nfrom pathlib import Path\nHERE = Path(__file__).parent"
    return folder.project(cases, app=f"{header}\n{before}\ndef answer(text):\n    return text + {returns}")


@pytest.fixture
def install(tmp_path, monkeypatch):
    site = tmp_path / "site-packages"
    site.mkdir()
    monkeypatch.syspath_prepend(site)

    def install(name, version, requires=""):
        for old in site.glob(f"{name}_dist-*"):
            old.rename(site / f"{name}_dist-{version}.dist-info")
        (info := site / f"{name}_dist-{version}.dist-info").mkdir(exist_ok=True)
        (info / "METADATA").write_text(f"Name: {name}-dist\nVersion: {version}\nRequires-Dist: {requires}\n")
        (info / "RECORD").write_text(f"{name}.py,,\n")
        (site / f"{name}.py").write_text("END = ''")

    yield install
    for file in site.glob("*.py"):
        sys.modules.pop(file.stem, None)


@pytest.mark.parametrize(
    ("before", "returns"),
    [
        ("", "open(HERE / 'data/a.md').read()"),
        ("TEXT = (HERE / 'data/a.md').read_text()", "TEXT"),
        ("", "open(HERE / 'data/a.md', 'r+').read()"),
        (
            "from concurrent.futures import ThreadPoolExecutor as P",
            "P().submit((HERE / 'data/a.md').read_text).result()",
        ),
    ],
)
def test_a_file_that_nobody_listed_counts(folder, before, returns):
    app(folder, returns, before).write("data/a.md", "")
    folder.api.run()
    folder.write("unread.md", "new")
    assert (changed(folder), reused(folder)) == ({}, 2)
    folder.write("data/a.md", "bad")
    assert (changed(folder), reused(folder)) == ({"files": "data/a.md"}, 0)
    [change] = folder.api.run(reuse="app").diff.changed
    assert change_text(change) == "files (data/a.md, +1 −0)" and folder.api.verify().ok


def test_a_run_that_reused_every_answer_keeps_what_was_read_for_them(folder):
    app(folder, "(HERE / 'a.json').read_text()").write("a.json", "")
    folder.api.run()
    assert folder.api.run(reuse="app").info.reused == 2
    folder.write("a.json", "bad")
    assert reused(folder) == 0


@pytest.mark.parametrize(
    "returns",
    [
        "''.join(os.listdir(HERE / 'docs')[1:])",
        "''.join(glob.glob(f'{HERE}/docs/n*.md'))",
        "''.join(map(str, HERE.rglob('n*.md')))",
        "('!' if (HERE / 'docs/new.md').exists() else '')",
        "('!' if os.path.isfile(HERE / 'docs/new.md') else '')",
    ],
)
def test_a_file_that_appears_counts(folder, returns):
    app(folder, returns).write("docs/old.md", "")
    folder.api.run()
    folder.write("report.html", "")
    assert reused(folder) == 2
    folder.write("docs/new.md", "")
    assert (list(changed(folder)), reused(folder)) == (["files"], 0)


@pytest.mark.parametrize(
    ("listing", "cache"),
    [
        ("os.listdir(HERE / 'docs')", "docs/index.json"),
        ("os.listdir(HERE / 'docs')", "docs/cache/summary.md"),
        ("(HERE / 'docs').rglob('*')", "docs/index.json"),
        ("(HERE / 'docs').glob('*.md')", "docs/cache/summary.md"),
    ],
)
def test_a_new_document_counts_beside_the_systems_own_cache(folder, listing, cache):
    index = (
        f"NAMES = list({listing})\nCACHE = HERE / '{cache}'\nCACHE.parent.mkdir(exist_ok=True)\nCACHE.write_text('')"
    )
    app(folder, "''", index).write("docs/old.md", "")
    assert folder.api.run().notes == []
    assert (changed(folder), reused(folder)) == ({}, 2)
    folder.write("docs/new.md", "")
    assert (list(changed(folder)), reused(folder)) == (["files"], 0)


@pytest.mark.skipif(sys.version_info < (3, 12), reason="Path.walk is new in Python 3.12")
def test_a_file_that_appears_in_a_walked_folder_counts(folder):
    app(folder, "str(list((HERE / 'docs').walk()))[:0]").write("docs/old.md", "")
    folder.api.run()
    folder.write("docs/new.md", "")
    assert (changed(folder), reused(folder)) == ({"files": "docs/*"}, 0)


@pytest.mark.parametrize(
    ("name", "text", "counts"),
    [
        ("help/api-keys.md", "# API keys", True),
        ("help/reset_credentials.txt", "Open the settings, and choose a new password.", True),
        ("openai_api_key.txt", "sk-4f9a1c77e2b84d0f\n", False),
        ("credentials.json", '{"type": "service_account"}', False),
    ],
)
def test_a_document_about_keys_counts_and_a_file_of_keys_does_not(folder, name, text, counts):
    app(folder, f"(HERE / '{name}').read_text()[:0]").write(name, text)
    folder.api.run()
    folder.write(name, text.replace("e", "a"))
    assert (changed(folder), reused(folder)) == (({"files": name}, 0) if counts else ({}, 2))


def test_what_a_system_writes_is_no_part_of_it(folder):
    keep = """
def keep():
    count = HERE / 'count'
    count.write_text(count.read_text() + '.')
    with sqlite3.connect(HERE / 'cache.db') as db:
        db.execute('create table if not exists seen (x)')
    return ''
"""
    app(folder, "keep()", keep, cases=1).write("count", "")
    assert folder.api.run().notes == []
    assert (changed(folder), reused(folder)) == ({}, 1)


@pytest.mark.parametrize(
    ("before", "returns"),
    [
        ("", "os.environ['MOOD'][4:]"),
        ("from dotenv import load_dotenv; load_dotenv(HERE / '.env'); MOOD = os.getenv('MOOD')", "MOOD[4:]"),
        ("from dotenv import dotenv_values", "dotenv_values(HERE / '.env')['MOOD'][4:]"),
        ("", "dict(os.environ)['MOOD'][4:]"),
    ],
)
def test_a_setting_counts_and_a_new_key_does_not(folder, before, returns):
    app(folder, f"{returns} + os.environ['SHOP_API_KEY'][:0]", before).write(".env", "MOOD=calm\nSHOP_API_KEY=one")
    folder.api.run()
    folder.write(".env", "SHOP_API_KEY=two\nMOOD=calm")
    assert (changed(folder), reused(folder)) == ({}, 2)
    folder.write(".env", "SHOP_API_KEY=two\nMOOD=furious")
    assert changed(folder) and reused(folder) == 0
    assert folder.api.run().diff.changed and b"calm" not in stored_bytes(folder)


def test_an_exported_variable_counts_and_the_machines_do_not(folder, monkeypatch):
    app(folder, "os.getenv('END', '') + os.environ['PATH'][:0] + os.environ.copy().get('', '')").api.run()
    for name in ("PATH", "HOME", "SOMETHING_ELSE"):
        monkeypatch.setenv(name, "/usr/bin:/elsewhere")
    assert reused(folder) == 2
    monkeypatch.setenv("END", "!")
    assert (changed(folder), reused(folder)) == ({"variables": "END"}, 0)


def test_a_variable_that_the_system_sets_itself_is_no_change(folder, monkeypatch):
    monkeypatch.setenv("OWN_DEFAULT", "")
    monkeypatch.delenv("OWN_DEFAULT")
    app(folder, "os.environ['OWN_DEFAULT'][:0]", "os.environ.setdefault('OWN_DEFAULT', 'a')").api.run()
    assert (changed(folder), reused(folder)) == ({}, 2)


def test_a_setting_that_a_library_asked_for_counts_once_it_is_added(folder, install, tmp_path):
    install("shoplib", "1.0")
    (tmp_path / "site-packages/shoplib.py").write_text("import os\ndef end(): return os.getenv('SHOP_END', '')")
    app(folder, "shoplib.end()", "import shoplib").api.run()
    folder.write(".env", "OTHER=1")
    assert reused(folder) == 2
    folder.write(".env", "SHOP_END=1")
    assert changed(folder) == {"variables": "SHOP_END"}


@pytest.mark.parametrize("upgraded", ["shoplib", "baselib"])
def test_an_upgraded_package_counts(folder, install, upgraded):
    install("shoplib", "1.0", "baselib-dist>=1")
    install("baselib", "1.0")
    app(folder, "shoplib.END", "import shoplib").api.run()
    install("otherlib", "1.0")
    assert (changed(folder), reused(folder)) == ({}, 2)
    install(upgraded, "2.0", "baselib-dist>=1")
    assert (changed(folder), reused(folder)) == ({"packages": f"{upgraded}_dist"}, 0)
    assert change_text(folder.api.run().diff.changed[0]) == f"packages ({upgraded}_dist 1.0 → 2.0)"


def test_a_library_in_another_working_copy_is_hashed(folder, tmp_path, monkeypatch):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/editablelib.py").write_text("END = ''")
    monkeypatch.syspath_prepend(tmp_path / "lib")
    app(folder, "editablelib.END", "import editablelib").api.run()
    del sys.modules["editablelib"]
    assert reused(folder) == 2
    (tmp_path / "lib/editablelib.py").write_text("END = '!'")
    assert changed(folder) == {"packages": "editablelib"}


def test_a_file_that_compiled_code_opens_counts_where_it_is_named(folder):
    app(folder, "''", "INDEX = HERE / 'docs.faiss'").write("docs.faiss", "one")
    folder.api.run()
    folder.write("docs.faiss", "two")
    assert changed(folder) == {"files": "docs.faiss"}


def test_a_private_file_is_only_hashed(folder):
    app(folder, "(HERE / 'customers.json').read_text()[:0]").write("customers.json", "a home address")
    folder.api.run()
    assert b"a home address" not in stored_bytes(folder)


def test_a_stopped_run_does_not_go_on_after_an_edit(folder):
    stop = "def stop(text):\n    if SEEN: raise KeyboardInterrupt\n    SEEN.append(1)\n    return ''\nSEEN = []"
    app(folder, "(HERE / 'a.md').read_text() + stop(text)", stop).write("a.md", "")
    with pytest.raises(RunStopped):
        folder.api.run(concurrency=1)
    folder.write("a.md", "bad")
    with pytest.raises(InputError, match=r"has changed since: a\.md"):
        folder.api.run(resume=True)
    folder.write("a.md", "")
    assert folder.api.run(resume=True).measures["correct"].passed == 2


def test_a_killed_run_goes_on_although_it_wrote_to_its_database(folder):
    cache = """
def cached():
    with sqlite3.connect(HERE / 'cache.db') as db:
        db.execute('create table if not exists seen (x)')
        db.execute('insert into seen values (1)')
    if db.execute('select count(*) from seen').fetchone() == (2,):
        os._exit(9)
    return ''
"""
    app(folder, "cached()", cache)
    sqlite3.connect(folder.path / "cache.db").execute("create table other (x)").connection.close()
    folder.cli("run", "--concurrency", "1", status=4)
    assert folder.api.run(resume=True).resumed == 1 and changed(folder) == {}


def test_errors_are_asked_again_once_a_missing_file_is_supplied(folder):
    app(folder, "(HERE / 'a.md').read_text()").api.run()
    folder.write("a.md", "")
    assert folder.api.run(retry_errors="app").measures["correct"].passed == 2 and changed(folder) == {}


@pytest.mark.parametrize(("version", "count"), [("", 0), ("version = 1", 1)])
def test_a_command_needs_a_version_and_its_scripts_count(folder, version, count):
    folder.project(1, f'{EXACT}[systems.app]\ncommand = ["sh", "-c", "sh outer.sh"]\n{version}')
    folder.write("outer.sh", "sh bin/inner.sh")
    folder.write("bin/inner.sh", "cat")
    folder.api.run()
    assert (reused(folder), bool(folder.api.status().refs[0].unseen)) == (count, not version)
    folder.write("bin/inner.sh", "echo bad")
    assert (changed(folder), reused(folder)) == ({"files": "bin/inner.sh"}, 0)


def test_a_function_that_starts_a_program_needs_a_version(folder):
    app(folder, "subprocess.check_output(['true'], text=True)", cases=1).api.run()
    assert reused(folder) == 0 and "(true)" in folder.api.status().refs[0].unseen


def test_what_a_passed_in_function_holds_is_compared():
    def answer(text, end):
        return text + end

    def project(end):
        return Project(cases=numbered(1), systems={"app": partial(answer, end=end)})

    project("").run()
    assert project("").status().refs[0].changed == []
    assert [change_text(change) for change in project("!").status().refs[0].changed] == ["values (end)"]


YES, NO = {"label": "yes"}, {"label": "no"}


@pytest.mark.parametrize(
    ("before", "after", "changes"),
    [
        ({"reset_password": "Open the settings page."}, {"reset_password": "Call us at once."}, ["values (held)"]),
        ({"password": "winter2024"}, {"password": "spring2025"}, []),
        ([YES, NO, YES], [YES, NO, NO], ["values (held)"]),
    ],
)
def test_all_that_a_function_holds_counts_but_its_keys(before, after, changes):
    def project(held):
        return Project(cases=numbered(1), systems={"app": partial(lambda text, held: text, held=held)})

    project(before).run()
    assert [change_text(change) for change in project(after).status().refs[0].changed] == changes


def test_a_variable_that_chooses_a_variant_by_a_header_counts_and_a_key_does_not(model):
    folder = model(2, 'headers = { X-Variant = "${VARIANT}", Authorization = "Bearer ${GATEWAY}" }')
    folder.write(".env", "VARIANT=support-v1\nGATEWAY=4f9a1c77e2b84d0f")
    folder.api.run()
    folder.edit(".env", "4f9a", "5e8b")
    assert (changed(folder), reused(folder), folder.api.status().refs[0].unseen) == ({}, 2, None)
    folder.edit(".env", "v1", "v2")
    assert (changed(folder), reused(folder)) == ({"values": "VARIANT"}, 0)
    assert list(map(change_text, folder.api.run().diff.changed)) == ["values (VARIANT)"] and folder.api.verify().ok
