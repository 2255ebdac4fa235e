"""The viewer's runs, comparisons and frontiers in a real browser."""

import pytest

from browsing import press, signed_in, text
from harness import EXACT, answers, numbered

pytestmark = pytest.mark.browser

TWO_SYSTEMS = f'{EXACT}[systems.baseline]\npython = "app:old"\n[systems.candidate]\npython = "app:new"\n'


def click(page, name, role="link"):
    with page.expect_navigation():
        page.get_by_role(role, name=name).first.click()


def listed(page):
    return page.locator(".cases tbody th").all_inner_texts()


def search(page, words):
    page.get_by_label("Text").fill(words)
    click(page, "Filter", "button")
    return listed(page)


def test_the_holdout_is_one_click_away_and_never_nearer(folder, view, page):
    cases = [case | {"split": ("dev", "test", "holdout")[n % 3]} for n, case in enumerate(numbered(30))]
    app = "def old(text): return text if int(text) > 9 else ''\ndef new(text): return text"
    folder.project(cases, TWO_SYSTEMS, app)
    for split in ("test", "dev", "holdout"):
        for system in ("baseline", "candidate"):
            folder.api.run(system, split=split)
    page.goto(view(folder))
    assert page.locator("figcaption").evaluate_all("all => all.map(each => each.firstChild.data.trim())") == [
        "correct in test",
        "correct in dev",
    ]
    rows = page.locator("tr", has_text="10 holdout").all_inner_texts()
    assert len(rows) == 2 and all("Show the holdout" in row and "[" not in row for row in rows)
    click(page, "Show the holdout")
    assert page.locator(".chart .point").count() == 2 and "correct in holdout" in text(page) and "0.700" in text(page)
    click(page, "Compare")
    assert "--split" not in text(page) and "Ship" not in text(page)
    click(page, "Show the latest runs outside the holdout")
    assert page.inner_text("h1") == "candidate~1 against baseline~1"
    for name in ("Frontier", "Compare"):
        click(page, name)
        click(page, "Show the holdout")
        assert "10 cases in holdout" in text(page)
    assert page.inner_text(".verdict h2").lower().endswith(folder.api.gate(split="holdout").verdict)
    click(page, "Runs")
    click(page, "Review")
    click(page, "Show the latest runs outside the holdout")
    assert "0 of " in text(page)


def test_ticked_runs_keep_their_sides_and_one_click_swaps_them(folder, view, page):
    folder.project(40)
    for ref, wrong in (("candidate", {0}), ("candidate", ()), ("baseline", range(20))):
        folder.imported(ref, answers(40, wrong))
    base = signed_in(page, view, folder)
    for old, new in (("candidate~1", "candidate"), ("baseline", "candidate~1"), ("baseline", "candidate")):
        page.goto(base)
        assert page.get_by_role("button", name="Compare ticked").is_disabled()
        for name in (new, old):
            page.get_by_role("checkbox", name=name, exact=True).check()
        click(page, "Compare ticked", "button")
        assert page.inner_text("h1") == f"{new} against {old}"
    assert "✓ Ship" in text(page) and "other way round" not in text(page)
    press(page, "x")
    assert page.inner_text("h1") == "baseline against candidate"
    assert "Do not ship" in text(page) and "other way round" in text(page)


def chat(*texts):
    return [{"role": ("user", "assistant")[at % 2], "content": each} for at, each in enumerate(texts)]


@pytest.fixture
def support(folder):
    """Chats with long replies, of which c1 to c4 get worse."""
    config = """
        [scorers.answer]
        type = "contains"
        field = "reply"
        [scorers.retrieval]
        type = "exact"
        field = "doc"
        against = "topic"
        [scorers.refused]
        type = "regex"
        pattern = "can't help"
        lower_is_better = true
    """
    asked = ['Where’s my "blue"\nparcel?', *(f"Question {n}" for n in range(1, 8))]
    cases = [
        {"id": f"c{n}", "input": chat("Hi", "Hello!", each), "expected": "30 days", "topic": "ab"[n % 2], "odd": n > 5}
        for n, each in enumerate(asked)
    ]
    folder.project(cases, config)
    reply = "Thank you for writing to us. " * 9 + "You have {} days to send it back. " + "Have a nice day. " * 9
    for ref, wrong in (("baseline", ()), ("candidate", (1, 2, 3, 4))):
        rows = [
            {
                "id": f"c{n}",
                "output": {"reply": reply.format(14 if n in wrong else 30), "doc": "a"},
                "finish_reason": "length" if n == 4 else "stop",
            }
            for n in range(8)
        ]
        rows[7]["output"]["reply"] = "I can't help with that."
        folder.imported(ref, rows)
    for case, tags in (("c1", ["old policy"]), ("c2", ["old policy", "rude"])):
        folder.api.tag("candidate", case, tags, failure_class="wrong fact", note="See the handbook", author="tester")
    return folder


def test_the_list_reads_as_words_and_finds_what_is_copied_from_it(support, view, page):
    page.goto(signed_in(page, view, support) + "compare")
    assert "{" not in page.inner_text(".cases") and "\\" not in page.inner_text(".cases")
    assert page.locator(".cases mark").all_inner_texts() == ["30", "14"] * 4
    asked = page.locator(".cases .asked").first.inner_text()
    assert asked == 'user: Hi · assistant: Hello! · user: Where’s my "blue" parcel?'
    answer = page.locator(".cases tr", has_text="c1").locator("[data-label=Candidate]").inner_text()
    for words in (asked, "where's my “blue” parcel", '"Where\'s my"'):
        assert search(page, words) == ["c0"], words
    assert search(page, answer) == ["c1", "c2", "c3", "c4"]
    assert search(page, "nowhere") == []
    click(page, "Show all cases")
    page.locator(".slice th a", has_text="b").click()
    page.wait_for_url("**slice=b*")
    page.get_by_label("Slice by").select_option("odd")
    click(page, "Slice", "button")
    assert listed(page) == ["c1", "c3", "c5", "c7"] and "odd true" in page.inner_text(".forest")


def test_a_filter_is_built_from_a_list_and_leads_to_a_review_of_its_cases(support, view, page):
    base = signed_in(page, view, support)
    page.goto(base + "compare")
    for label in ("answer fails", "retrieval passes"):
        page.get_by_label("Add a condition").select_option(label=label)
        click(page, "Filter", "button")
    where = page.get_by_label("Conditions").input_value()
    assert where == "failing=answer passing=retrieval"
    assert (
        listed(page)
        == sorted(row["id"] for row in support.api.results("candidate", where=where).rows())
        == ["c2", "c4"]
    )
    page.get_by_label("Add a condition").select_option(label="length")
    click(page, "Filter", "button")
    assert listed(page) == ["c4"]
    click(page, "finish_reason=length ✕")
    assert search(page, "Question 4") == ["c4"]
    click(page, "Review this case")
    assert "Question 4" in text(page)
    page.goto(base + "compare?where=topik=a")
    assert "did you mean topic?" in text(page) and page.get_by_label("Conditions").input_value() == "topik=a"
    counts = [row.split("\t") for row in page.locator(".tags tbody tr").all_inner_texts()]
    assert [[cell.strip() for cell in row] for row in counts[:2]] == [["old policy", "0", "2"], ["rude", "0", "1"]]
    with page.expect_navigation():
        page.locator(".tags tr", has_text="old policy").get_by_role("link").click()
    assert listed(page) == ["c1", "c2"] and "See the handbook" in text(page)
    click(page, "rude")
    assert listed(page) == ["c2"]
    # One of the eight answers is a refusal, and fewer are better.
    page.goto(base + "compare?run=candidate")
    with page.expect_navigation():
        page.locator(".forest tr", has_text="refused").get_by_role("link", name="7/8").click()
    assert listed(page) == [f"c{n}" for n in range(7)]


def test_the_frontier_is_the_commands(folder, view, page):
    folder.project(4)
    names = [f"r{n}" for n in range(32)]
    for n, name in enumerate(names):
        # Those that are right tie, and the later ones are quicker. The last is drawn where the first is.
        outputs = answers(4, wrong=() if n in (0, 5, 31) else {0})
        rows = [
            {"id": case, "output": output, "latency": 40 - n % 31, "cost": None} for case, output in outputs.items()
        ]
        folder.imported(name, [row | {"input_tokens": n} for row in rows])
    base = signed_in(page, view, folder)
    for query, options in (("", {}), ("?axis=latency", {"axes": ["success", "latency"]})):
        page.goto(f"{base}frontier{query}")
        front = folder.api.frontier(names, **options)
        assert f"Recommended: {front.recommendation}; {front.reason}" in text(page)
        assert page.locator("tr", has_text="● front").locator("th").all_inner_texts() == front.front
        assert page.locator("tbody tr").count() == page.locator(".chart .point").count() == 32
        with page.expect_navigation():
            page.locator(".best .point").click()
        assert page.inner_text("h1") == front.recommendation
    assert front.recommendation == "r5"


def test_a_sweeps_frontier_keeps_its_limits_and_shows_its_levels(folder, view, page):
    app = """
        from evalstore import Response
        def answer(text, params):
            is_long = "length" in params["style"]
            return Response(text if is_long or int(text) > 2 else "", cost=0.05 if is_long else 0.01)
    """
    folder.project(10, f'{EXACT}[systems.app]\npython = "app:answer"\nparams = {{ style = "" }}\n', app)
    styles = ["Answer at length, with care", "Answer briefly and plainly"]
    front = folder.api.sweep("app", {"params.style": styles}, limits={"cost": 0.02}).frontier
    page.goto(signed_in(page, view, folder) + "frontier")
    assert page.get_by_label("Limits").input_value() == "cost=0.02"
    click(page, "Refs")
    assert "it has the best score in correct" in text(page)
    click(page, "Sweep of app")
    assert f"Recommended: {front.recommendation} ({styles[1]}); {front.reason}" in text(page)
    assert page.get_by_label("Limits").input_value() == "cost=0.02"
    assert [each.strip() for each in page.locator("tbody td.text").all_inner_texts() if each in styles] == styles
    page.get_by_label("Limits").fill("none")
    click(page, "Draw", "button")
    assert f"({styles[0]}); it has the best score in correct" in text(page)


def test_a_run_that_decide_stopped_says_where_and_why(folder, view, page):
    folder.project(400, TWO_SYSTEMS, "def old(text): return text\ndef new(text): return text * (int(text) % 2)")
    decision = folder.api.decide("candidate", against="baseline")
    page.goto(view(folder))
    assert "(partial)" not in text(page)
    click(page, "decide stopped early")
    said = page.get_by_label("Decision").inner_text()
    assert "Do not ship" in said and f"The verdict is clear after {decision.cases} of 400 cases" in said
    assert "Not met: correct " in said and "% likely to fail on all 400 cases (c" in said
    assert page.inner_text("h1") == f"{decision.candidate} against {decision.baseline}"


def test_a_pair_with_no_verdict_offers_no_way_to_the_page_itself(folder, view, page):
    cases = [case | {"split": "dev" if n else "holdout"} for n, case in enumerate(numbered(4))]
    folder.project(cases, TWO_SYSTEMS, "def old(text): return text\nnew = old")
    folder.api.run("baseline")
    partial = folder.api.run("candidate", ids=["c1"]).run
    page.goto(view(folder, "baseline", partial))
    assert "No verdict" in text(page) and "Show dev" not in text(page)


def test_on_a_phone_a_measure_keeps_its_scores(folder, view, page):
    folder.project(10).imported("baseline", answers(10))
    folder.imported("candidate", answers(10, wrong=(1, 2)))
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(view(folder, "baseline", "candidate"))
    assert {"10/10", "8/10"} <= set(page.inner_text(".forest tbody").split())
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_ticks_and_controls_agree_with_the_page_after_paging_back_and_reload(folder, view, page):
    folder.project([case | {"split": ("dev", "test")[n % 2]} for n, case in enumerate(numbered(4))])
    for n in range(31):
        folder.imported("app", answers(4) | {"c0": f"try {n}"})
    page.goto(view(folder))

    def ticked():
        return page.locator("[name=ticked]:checked").count()

    page.get_by_role("checkbox", name="app", exact=True).check()
    click(page, "Next")
    page.get_by_role("checkbox", name="app~30").check()
    shared = page.url
    for step, count in ((page.reload, 2), (page.go_back, 1), (page.go_forward, 2), (lambda: page.goto(shared), 2)):
        step()
        assert ticked() == count
    page.get_by_label("Search").fill("no such run")
    click(page, "Search", "button")
    page.go_back()
    assert page.get_by_label("Search").input_value() == ""
    click(page, "Compare ticked", "button")
    assert page.inner_text("h1") == "app against app~30"
    page.locator("select[name=split]").select_option("test")
    click(page, "Compare", "button")
    assert search(page, "3") == ["c3"]
    for split, words, cases in (("test", "", ["c1", "c3"]), ("", "", ["c0", "c1", "c2", "c3"])):
        page.go_back()
        assert (page.locator("select[name=split]").input_value(), page.get_by_label("Text").input_value()) == (
            split,
            words,
        )
        assert listed(page) == cases
