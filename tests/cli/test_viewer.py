"""The viewer's server, without a browser."""

import html
import os
import re
import shutil
import subprocess
from http.client import HTTPConnection
from itertools import compress
from urllib.parse import urlencode, urljoin, urlsplit

import pytest

from evalstore import InputError
from evalstore.analysis import case_index
from evalstore_cli.viewer import case_texts
from evalstore_cli.viewer.case_list import Filter
from evalstore_cli.viewer.pages.choosing import work_while_idle
from evalstore_cli.viewer.short_names import told_apart
from evalstore_cli.viewer.snapshot import Snapshots
from harness import EXACT, answers, numbered

pytestmark = pytest.mark.slow

TOKENS = {}


@pytest.fixture
def view(view):
    """Gives the address without its token, which `fetch` sends."""

    def start(folder, *arguments):
        address, token = re.split(r"[?&]token=", view(folder, *arguments))
        TOKENS[urlsplit(address).netloc] = {"Authorization": f"token {token}"}
        return address

    return start


def fetch(url, headers=(), form=None):
    """The status, the text and the headers, after any redirects."""
    parts = urlsplit(url)
    connection = HTTPConnection(parts.netloc, timeout=30)
    kind = {"Content-Type": "application/x-www-form-urlencoded"} if form else {}
    headers = TOKENS.get(parts.netloc, {}) | dict(headers)
    target = f"{parts.path}?{parts.query}"
    connection.request("POST" if form else "GET", target, form and urlencode(form), kind | headers)
    with connection.getresponse() as response:
        if response.status in (302, 303):
            return fetch(urljoin(url, response.headers["Location"]))
        return response.status, response.read().decode(), response.headers


def listed(url):
    status, page, _ = fetch(url)
    assert status == 200, page
    return re.findall(r'<th scope="row"><a href="/case[^>]*>([^<]*)', page)


@pytest.fixture
def pair(folder):
    folder.project([case | {"topic": "ab"[n % 2]} for n, case in enumerate(numbered(120))])
    folder.imported("baseline", answers(120, wrong={0, 1, 2, 10}))
    rows = [{"id": case, "output": output} for case, output in answers(120, wrong={2, 3, 100}).items()]
    folder.imported("candidate", [*rows[:-1], {"id": "c119", "error": "Timed Out"}])
    return folder


def test_filters_and_pages(pair, view):
    base = view(pair) + "compare?"
    assert listed(base) + listed(base + "page=2") + listed(base + "page=3") == [f"c{n}" for n in range(120)]
    expected = {
        "show=better": "c0 c1 c10",
        "show=worse&measure=correct": "c3 c100 c119",
        "show=moved&field=topic&slice=b": "c1 c3 c119",
        "show=error": "c119",
        "show=fails": "c2 c3 c100 c119",
        "show=baseline-fails": "c0 c1 c2 c10",
        "q=timed+out": "c119",
        "q=WRONG&show=passes": "c0 c1 c10",
        "run=baseline&show=fails": "c0 c1 c2 c10",
        "page=9": "",
    }
    assert {query: " ".join(listed(base + query)) for query in expected} == expected


def test_each_count_leads_to_that_many_cases(triage, view):
    base, diff = view(triage), triage.json("diff")["measures"]["correct"]
    page = fetch(base + "compare")[1]
    links = re.findall(r'<td class="number[^>]*><a href="([^"]*)">(\d+)(?:/\d+)?</a>', page)
    assert [int(count) for _, count in links[:5]] == [99, 78, 88, len(diff["better"]), len(diff["worse"])]
    assert len(links) == 30
    for link, count in links:
        url = urljoin(base, html.unescape(link)).removesuffix("#cases")
        assert len(listed(url) + listed(url + "&page=2")) == int(count), link


def test_it_follows_new_runs_labels_and_scorers(pair, view):
    worse = view(pair) + "compare?show=worse"
    assert listed(worse) == ["c3", "c100", "c119"]
    pair.imported("candidate", answers(120, wrong={5}))
    assert listed(worse) == ["c5"]
    pair.edit("cases.jsonl", '"expected": "5"', '"expected": "wrong"')
    assert listed(worse) == []
    pair.api.overrule("candidate", "c7", "fail", note="rude", author="tester")
    assert listed(worse) == ["c7"]
    pair.write("evalstore.toml", '[scorers.own]\ntype = "python"\npython = "own:check"')
    for passing, cases in (("output != '1'", ["c1"]), ("output != '2'", ["c2"])):
        pair.write("own.py", f"def check(output): return {passing}")
        assert listed(worse) == cases


def test_the_holdout_is_shown_only_when_asked_for_and_then_counted(folder, view):
    folder.project([case | {"split": split} for case, split in zip(numbered(2), ("dev", "holdout"), strict=True)])
    folder.imported("baseline", answers(2))
    folder.imported("candidate", answers(2, wrong={1}))
    base = view(folder)
    assert listed(base + "compare") == ["c0"] and fetch(base)[0] == 200 and not folder.store.notes.keys()
    assert listed(base + "compare?split=holdout") == ["c1"] and len(folder.store.notes.keys()) == 2


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("compare?run=nope&run=candidate", "names no ref"),
        ("compare?run=baseline.jsonl&run=candidate", "names no ref"),
        ("compare?show=x", "there is no filter"),
        ("compare?measure=x", "there is no measure"),
        ("compare?page=0", "cannot be read"),
        ("compare?q=%ff", "cannot be read"),
        ("compare?by=x", "no case has the field"),
        ("case?id=x", "there is no case"),
        ("pin?id=../../evalstore.toml", "there is no pin"),
        ("file?id=../../evalstore.toml", "there is no file"),
        ("?ref=x", "names no ref"),
    ],
)
def test_a_bad_address_names_its_cause(pair, view, path, message):
    status, page, _ = fetch(view(pair) + path)
    assert status == 400 and message in page


def test_other_hosts_and_sites_are_refused(pair, view):
    base = view(pair)
    status, _, headers = fetch(base)
    assert status == 200 and "default-src 'none'" in headers["Content-Security-Policy"]
    assert "unsafe" not in headers["Content-Security-Policy"]
    foreign = {"Sec-Fetch-Site": "cross-site"}
    for refused in (
        {"Host": "example.invalid"},
        {"Host": "127.0.0.1.example.invalid"},
        {"Origin": "http://example.invalid"},
        {"Origin": "null"},
        foreign | {"Sec-Fetch-Dest": "image"},
    ):
        assert fetch(base, refused)[0] == 403, refused
    assert fetch(base, foreign | {"Sec-Fetch-Dest": "document"})[0] == fetch(base, {"Host": "localhost:1"})[0] == 200
    assert {fetch(base + path)[0] for path in ("static/../server.py", "static/%2e%2e/server.py", "evalstore.toml")} == {
        404
    }


def test_nothing_is_served_without_the_token(pair, view):
    base = view(pair)
    token = TOKENS.pop(urlsplit(base).netloc)["Authorization"].split()[1]
    for path in ("", "case?id=c0", "progress", "verify", "pin?id=v1", "page.css", "?token=", "?token=%ff", "?token=0"):
        status, text, headers = fetch(base + path)
        assert (status, token in f"{text}{headers}") == (403, False), path
    status, page, headers = fetch(f"{base}case?id=c0&token={token}")
    assert status == 200 and token not in page and "HttpOnly" in headers["Set-Cookie"]
    cookie = headers["Set-Cookie"].partition(";")[0]
    assert [fetch(base, {"Cookie": each})[0] for each in (cookie, cookie[:-1])] == [200, 403]


@pytest.mark.skipif(os.geteuid() != 0 or not shutil.which("curl"), reason="needs curl, and root to be another user")
def test_another_user_of_the_machine_is_refused(pair, view):
    command = ["curl", "-qs", "--noproxy", "*", view(pair)]
    assert "only the user who started it" in subprocess.check_output(command, user=65534, cwd="/", text=True)


def test_a_label_needs_the_pages_token_and_origin(pair, view):
    base = view(pair)
    page = fetch(base + "review?sample=2")[1]
    action = urljoin(base, html.unescape(re.search(r'method="post" action="([^"]*)', page)[1]))
    form = {"grade": "pass", "token": re.search(r'name="token" value="([^"]*)', page)[1]}
    assert (
        fetch(action, form=form | {"token": "é"})[0]
        == fetch(action, {"Origin": "http://example.invalid"}, form)[0]
        == 403
    )
    assert fetch(action, form=form | {"grade": "7"})[0] == 400 and not pair.store.notes.keys()
    assert fetch(action, form=form)[0] == 200
    review = pair.api.review(sample=2)
    assert review.total - len(review.items) == 1


def test_logs_need_no_project_and_leave_nothing(folder, view):
    for name, wrong in (("a", ""), ("b", "c1"), ("c", "c0")):
        folder.write(f"{name}.jsonl", [case | {"scores": {"ok": int(case["id"] != wrong)}} for case in numbered(3)])
    first = view(folder, "a.jsonl", "b.jsonl")
    assert listed(first + "&show=worse") == ["c1"]
    assert "not among the runs given" in fetch(urljoin(first, "/compare?run=c.jsonl"))[1]
    assert "cannot keep grades" in fetch(urljoin(first, "/review"))[1] and "b.jsonl" in fetch(urljoin(first, "/"))[1]
    assert not (folder.path / ".evalstore").exists()


def test_every_published_log_shows(folder, view, data):
    base = view(folder, str(data / "logs/inspect"))
    runs = re.findall(r'name="ticked" value="([^"]*)', fetch(base)[1])
    assert len(runs) > 3
    for run in runs:
        assert (
            fetch(f"{base}case?" + urlencode({"run": run, "id": html.unescape(listed(f"{base}compare?run={run}")[0])}))[
                0
            ]
            == 200
        )


def test_an_empty_project_and_a_busy_port(minimal, view):
    base = view(minimal)
    assert all("no runs yet" in fetch(base + page)[1] for page in ("", "compare", "frontier", "review"))
    assert "is in use" in minimal.cli("view", "--no-browser", "--port", urlsplit(base).port, status=2).stderr


def test_an_unknown_neither_passes_nor_fails_nor_moves(folder, view):
    config = '[scorers.ok]\ntype = "python"\npython = "checks:ok"\n'
    config += '[scorers.good]\ntype = "judge"\njudge = { python = "checks:judge" }\nrubric = "correctness"\n'
    checks = "def ok(output, expected): return int(output) == int(expected)\ndef judge(prompt): return True"
    folder.project(3, config).write("checks.py", checks)
    folder.imported("baseline", answers(3))
    folder.imported("candidate", answers(3) | {"c0": "no number", "c1": "7"})
    url = view(folder)
    both = urljoin(url, "/compare?run=baseline&run=candidate")
    found = {kind: listed(f"{both}&measure=ok&show={kind}") for kind in ("worse", "fails", "passes", "error")}
    assert found == {"worse": ["c1"], "fails": ["c1"], "passes": ["c2"], "error": ["c0"]}
    assert "1 → unknown" in fetch(both)[1] and "not compared" in fetch(both)[1]
    for page in ("/", "/compare?run=candidate", "/frontier?run=baseline&run=candidate&measure=good"):
        status, text, _ = fetch(urljoin(url, page))
        assert status == 200 and "unknown" in text


def test_every_error_page_offers_a_way_on_and_no_flag(folder, view):
    folder.project([case | {"split": "holdout" if n else "dev"} for n, case in enumerate(numbered(3))])
    folder.imported("baseline", answers(3))
    folder.imported("candidate", answers(3, wrong={1}))
    base = view(folder)
    for path in (
        "nowhere",
        "compare?split=nope",
        "compare?run=nope",
        "compare?by=nope",
        "compare?measure=nope",
        "compare?page=x",
        "compare?run=candidate&where=worse",
        "compare?where=unstable",
        "case?id=nope",
        "frontier?sweep=nope",
        "frontier?require=cheap",
        "frontier?measure=nope",
        "review?scorer=nope",
        "?ticked=nope",
    ):
        page = fetch(base + path)[1]
        problem = re.search(
            r'<section class="verdict inconclusive">\n<h2>(?:This|These|Nothing).*?</section>', page, re.S
        )
        way = html.unescape(re.search(r'class="button main" href="([^"#]*)', problem[0])[1])
        status, onward, _ = fetch(urljoin(base, way))
        assert " --" not in problem[0] and status == 200 and 'class="ways"' not in onward, path
    folder.write("evalstore.toml", "[broken")
    assert "Try again" in fetch(base + "compare")[1]


def test_the_verdict_is_the_gates_also_beside_a_damaged_run(pair, view):
    good = pair.imported("good", answers(120))
    cached = set(pair.store.scores.targets())
    bad = pair.imported("bad", answers(120, wrong={0}))
    [scores] = set(pair.store.scores.targets()) - cached
    forged = pair.store.objects.load(scores, "scores", dict)
    forged["measures"][0]["values"] = [1] * 120
    with pair.store.objects.writing() as writer:
        name = writer.save("scores", forged)
    for path in pair.store.scores.folder.iterdir():
        path.write_text(path.read_text().replace(scores, name))
    base = view(pair)

    def verdict(*runs):
        return re.search(
            r'class="verdict ([\w-]+)" aria-label="Verdict"',
            fetch(f"{base}compare?{urlencode({'run': runs}, True)}")[1],
        )[1]

    assert verdict("baseline", bad.run) == "do-not-ship"
    for runs in (("baseline", good.run), ("good", "baseline"), ("baseline", "candidate")):
        assert verdict(*runs) == pair.api.gate(*runs).verdict


def link_to(page, text):
    return html.unescape(re.search(rf'href="/([^"#]*)[^"]*"[^>]*>{text}</a>', page)[1])


def test_a_link_to_a_holdout_case_shows_it_only_with_its_split(folder, view):
    folder.project([case | {"split": split} for case, split in zip(numbered(2), ("dev", "holdout"), strict=True)])
    folder.imported("candidate", {"c0": "0", "c1": "held back"})
    base = view(folder)
    page = fetch(base + "case?id=c1")[1]
    assert "held back" not in page and not folder.store.notes.keys()
    assert "held back" in fetch(base + link_to(page, "Show the holdout"))[1] and folder.store.notes.keys()


def test_open_reviews_lead_to_their_cases_and_the_tabs_keep_the_runs(folder, view):
    folder.project(3, '[scorers.safe]\ntype = "human"\nreason = "Safe?"\nrisk = "low"\n')
    first = folder.imported("app", [{"id": "c0", "error": "down"}, *({"id": f"c{n}", "output": "a"} for n in (1, 2))])
    base = view(folder)
    runs = fetch(base)[1]
    assert listed(base + link_to(runs, "2 open reviews")) == ["c1", "c2"]
    assert listed(base + link_to(runs, "1 system error")) == ["c0"]
    assert "(2 open reviews), 1 error" in folder.cli("log").stdout
    folder.imported("app", answers(3))
    assert link_to(fetch(base + "compare?run=app~1")[1], "Review") == f"review?run={first.run}"


def test_each_human_scorer_with_open_answers_is_one_click_away(folder, view):
    human = '[scorers.{}]\ntype = "human"\nreason = "Is it {}?"\nrisk = "low"\n'
    folder.project(2, human.format("safe", "safe") + human.format("kind", "kind")).imported("app", answers(2))
    folder.write("grades.csv", "id,score\nc0,pass\nc1,fail\n")
    folder.cli("review", "app", "--scorer", "safe", "--from", "grades.csv")
    base = view(folder)
    compared, finished = fetch(base + "compare")[1], fetch(base + "review")[1]
    assert "No answer is open for safe" in finished and "open answers for safe" not in compared
    for link in (link_to(compared, "Grade the open answers for kind"), link_to(finished, "Grade 2 answers for kind")):
        assert "Is it kind?" in fetch(base + link)[1]


def test_a_logs_failure_does_not_read_as_a_pass(folder, view):
    folder.project(1, "").imported("app", [{"id": "c0", "output": "a", "scores": {"pass": 0}}])
    assert "pass: 0" in re.sub(r"<[^>]*>", "", fetch(view(folder) + "case?run=app&id=c0")[1])


def test_names_that_would_be_cut_to_the_same_text_keep_what_differs():
    names = ["out.json#gpt-5 Rephrase this", "out.json#gpt-5 Reply to this", "out.json#other", "baseline", "baseline~1"]
    shown = told_apart(dict(zip("abcde", names, strict=True)), 12)
    assert list(shown.values()) == ["…Rephrase this", "…Reply to this", *names[2:]]


def test_it_opens_on_a_decision_where_there_is_no_ref(folder, view):
    systems = '[systems.baseline]\npython = "app:old"\n[systems.candidate]\npython = "app:new"\n'
    cases = [case | {"critical": n == 0} for n, case in enumerate(numbered(60))]
    folder.project(cases, EXACT + systems, "def old(text): return text\ndef new(text): return ''")
    decision = folder.api.decide(max_repeats=1)
    page = fetch(view(folder) + "compare")[1]
    assert not folder.store.refs.keys() and f"<title>{decision.candidate} against {decision.baseline}" in page
    assert "Not met: <strong>every critical case passes" in page


def test_short_japanese_answers_are_marked_and_an_arabic_field_keeps_its_order(folder, view):
    arabic = "أريد استرداد المبلغ (refund) الآن."
    folder.project([{"id": "c0", "input": {"ask": arabic, "note": "<b>"}, "expected": "x"}])
    folder.imported("baseline", {"c0": "ご注文を確認しました。返金できます。"})
    folder.imported("candidate", {"c0": "ご注文を確認しました。返金できません。"})
    page = fetch(view(folder) + "compare")[1]
    assert "<mark>せん</mark>" in page and f"ask: <bdi>{arabic}</bdi> · note: &lt;b&gt;" in page


def test_the_list_shows_the_two_trials_that_show_why_a_case_moved(folder, view):
    right, vague, wrong = (f"The parcel should reach you {when}." for when in ("on Monday", "some day", "never"))
    folder.project([{"id": "c0", "input": "When?", "expected": right}])
    for ref, outputs in (("baseline", (vague, right)), ("candidate", (right, wrong, wrong))):
        folder.imported(ref, [{"id": "c0", "trial": n, "output": text} for n, text in enumerate(outputs, 1)])
    assert re.findall("<mark>(.*?)</mark>", fetch(view(folder) + "compare")[1]) == ["on Monday", "never"]


def test_after_its_idle_work_the_first_search_reads_no_text(folder, monkeypatch):
    folder.project(5).imported("baseline", answers(5))
    folder.imported("candidate", answers(5, wrong=(1, 2)))
    snapshots = Snapshots(folder.api.opened, [])
    assert all(work_while_idle(snapshots))
    monkeypatch.delattr(case_texts, "_searchable_rows")
    monkeypatch.delattr(case_index, "FilterColumn")
    now = snapshots.now()
    cases = now.comparison(now.usual(), None, ()).cases
    assert cases.count(Filter(text="WRONG")) == cases.count(Filter(where="output~WRONG")) == 2
    assert cases.count(Filter(where="input~3")) == 1


@pytest.mark.parametrize(
    ("where", "trials"),
    [
        ('input~"don\'t"', [0, 1]),
        ("input~STRASSE,role", [2, 3, 4, 5]),
        ("not input~role", [0, 1, 2, 3]),
        ("output~STRASSE", [0, 3]),
        ("output~'\"city\"'", [3]),
        ("output~5", [4]),
        ("input~label", None),
        ("input~secret", None),
        ("output~secret", None),
        ("output~down", None),
        ("output~5.0", None),
        ("output~'city: '", None),
    ],
)
def test_a_condition_on_a_text_selects_the_same_in_the_viewer_and_the_terminal(folder, where, trials):
    inputs = ["I don’t know", "Straße", [{"role": "user", "content": "Hi"}], "secret"]
    splits = ["dev", "dev", "dev", "holdout"]
    folder.project([{"id": f"c{n}", "input": inputs[n], "expected": "label", "split": splits[n]} for n in range(4)])
    outputs = ["Straße", "x", None, {"city": "strasse"}, 5.0, ["a", "b"], "secret", "secret"]
    rows = [
        {"id": f"c{n // 2}", "trial": n % 2 + 1} | ({"error": "down"} if output is None else {"output": output})
        for n, output in enumerate(outputs)
    ]
    folder.imported("app", rows)
    now = Snapshots(folder.api.opened, []).now()
    found = now.comparison(now.usual(), None, ())
    numbers = [int(case[1:]) * 2 + trial for case in found.scored.dataset.ids for trial in range(2)]
    for index in (found.cases.index, case_index.CaseIndex(found.scored)):
        if trials is None:
            with pytest.raises(InputError, match="no case has"):
                index.trials(where)
        else:
            assert sorted(compress(numbers, index.trials(where))) == trials
