"""Each view in a real Chromium."""

import base64
from urllib.parse import urljoin

import pytest

import evalstore
from browsing import MARKUP, PIXEL, press, signed_in, text
from harness import EXACT, needs_sandbox, wait_until

pytestmark = pytest.mark.browser


def test_from_the_runs_to_a_case_by_keys(triage, view, page):
    triage.api.report(pin="v1", format="html")
    page.goto(view(triage))
    page.get_by_text("Sound").wait_for()
    assert "token" not in page.url
    assert page.locator(".chart .point").count() == 2 and "0.889 [0.812, 0.937]" in text(page)
    for name in ("baseline", "candidate"):
        page.get_by_role("checkbox", name=name).check()
    page.get_by_role("button", name="Compare ticked").click()
    page.wait_for_url("**/compare?run=baseline-*")
    assert all(
        part in text(page) for part in ("✓ Ship", "+0.101", "[+0.019, +0.191]", "▲ better", "candidate.py, added")
    )
    page.get_by_role("link", name="▼ Worse 4").click()
    page.wait_for_url("**show=worse*")
    seen = []
    for key in ("j", "j", "ArrowRight", "k"):
        press(page, key)
        seen.append(page.inner_text("h1"))
    assert seen == ["Case T-38", "Case T-75", "Case T-90", "Case T-75"]
    page.goto(page.url)
    assert "2 of 4 worse" in text(page) and page.inner_text("del") != page.inner_text("ins")
    press(page, "u")
    page.keyboard.press("/")
    page.keyboard.type("customs")
    press(page, "Enter")
    assert page.locator(".cases tbody th").all_inner_texts()[0] == "T-38" and "show=worse" in page.url
    page.goto(urljoin(page.url, "/"))
    page.get_by_role("link", name="v1").click()
    page.get_by_text("Evaluation report").wait_for()


def test_themes_and_a_narrow_window(triage, view, page):
    base = signed_in(page, view, triage)
    triage.api.report(out=triage.path / "r.html")
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    background = "getComputedStyle(document.body).backgroundColor"
    for url in (
        (triage.path / "r.html").as_uri(),
        *(base + path for path in ("", "compare", "case?id=T-3", "frontier", "review")),
    ):
        page.goto(url)
        assert (page.evaluate("document.documentElement.scrollWidth"), page.evaluate(background)) == (
            360,
            "rgb(20, 23, 28)",
        )
    page.keyboard.press("t")
    page.reload()
    assert page.evaluate(background) == "rgb(255, 255, 255)"


def test_markup_in_any_field_stays_text(folder, view, page):
    odd = MARKUP + "\ud835\0\u202e"
    cases = [
        {
            "id": f"{n}{MARKUP}",
            "input": {MARKUP: odd, "n": n},
            "expected": odd,
            "tags": [odd],
            "critical": True,
            MARKUP: odd,
        }
        for n in range(2)
    ]
    folder.project(cases, f"[scorers.'{MARKUP}']\ntype = 'exact'")
    events = [{"type": "tool_call", "name": odd, "input": odd}, {"type": "message", "role": odd, "text": odd}]
    folder.imported("baseline", [{"id": case["id"], "output": odd, "cost": 1, "events": events} for case in cases])
    rows = [{"id": cases[0]["id"], "output": odd * 2, "cost": 2}, {"id": cases[1]["id"], "error": odd}]
    folder.api.import_run(folder.write("rows.jsonl", rows), "candidate", note=MARKUP)
    folder.api.report(out=folder.path / "r.html")
    base = signed_in(page, view, folder)

    def check():
        assert MARKUP in text(page) and page.locator(".injected, main script").count() == 0, page.url

    for url in ((folder.path / "r.html").as_uri(), *(base + path for path in ("", "frontier", "review", "compare"))):
        page.goto(url)
        check()
    page.locator(".slice th a").first.click()
    page.wait_for_url("**slice=*")
    for _ in cases:
        check()
        press(page, "j")
    check()


def test_images_trials_and_a_judges_reasoning(folder, view, page):
    folder.write("dot.png", base64.b64decode(PIXEL))
    config = '[scorers.kind]\ntype = "judge"\nrubric = "rubric.md"\njudge = { python = "app:judge" }\n'
    app = f"""
        def answer(given): return "data:image/png;base64,{PIXEL}"
        def judge(prompt): return {{"reasoning": "It is a dot, as asked.", "verdict": "pass"}}
    """
    folder.project(
        [{"id": "c0", "input": {"picture": {"$file": "dot.png"}, "far": "http://example.invalid/a.png"}}], config, app
    )
    folder.write("rubric.md", "Is it a dot?\n\n{{ output }}")
    folder.api.run(repeats=2)
    page.goto(view(folder))
    assert "kind, pass@2" in text(page)
    page.goto(urljoin(page.url, "/case?id=c0"))
    assert page.eval_on_selector_all("main img", "all => all.map(each => each.naturalWidth)") == [1, 1, 1]
    assert "It is a dot, as asked." in text(page) and page.locator(".trial").count() == 2


@needs_sandbox
def test_an_agents_patch_and_a_sweeps_frontier(folder, view, page):
    evalstore.init(folder.path, "agent")
    sweep = folder.api.sweep("solver", {"params.knows": [1, 3]})
    page.goto(signed_in(page, view, folder) + "frontier")
    page.get_by_role("link", name="Sweep of solver").click()
    page.wait_for_url("**sweep=*")
    assert f"+{sweep.effects[0].difference:.3f}" in text(page) and page.locator(".chart .point").count() == 2
    page.locator(".chart a", has_text=sweep.variants[1].name).locator(".point").click()
    page.wait_for_url(f"**run={sweep.frontier.runs[1].run}")
    press(page, "j")
    assert "/ len(values)" in page.inner_text(".v-patch .added") and "solution.py" in page.inner_text(".transcript")


def test_a_run_in_progress_and_a_fault(folder, view, page):
    app = """
        import os, time
        def answer(text):
            while text == "2" and not os.path.exists("go"): time.sleep(0.02)
            return text
    """
    running = folder.project(3, EXACT, app).start("run")
    try:
        wait_until(lambda: [each.answered for each in folder.api.status().unfinished] == [2])
        page.goto(view(folder))
        assert "2 of 3 answers" in text(page)
    finally:
        folder.write("go", "")
        running.communicate()
    page.get_by_role("link", name="1.000", exact=True).wait_for()
    page.get_by_text("Sound").wait_for()
    folder.store.objects.path(
        folder.store.objects.load(folder.store.refs.get("app"), "run", dict)["environment"]
    ).write_bytes(b"")
    page.get_by_role("button", name="again").click()
    page.get_by_text("1 fault").wait_for()
