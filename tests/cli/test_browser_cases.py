"""A case's page and the HTML report."""

import base64

import pytest

from browsing import MARKUP, signed_in, text
from harness import numbered

pytestmark = pytest.mark.browser

BOX = "element => element.getBoundingClientRect().toJSON()"


def paired(folder, before, after, given="?"):
    folder.project([{"id": "c0", "input": given, "expected": before, "topic": "a"}])
    folder.imported("baseline", {"c0": before})
    folder.imported("candidate", {"c0": after})


def test_the_trial_that_got_worse_is_open_and_a_trace_parts(folder, view, page):
    def trials(*found):
        return [{"id": "c0", "trial": n, "output": own, "events": steps(own, n)} for n, own in enumerate(found, 1)]

    def steps(found, n):
        return [
            {"type": "span", "span": f"s{n}", "name": "answer", "start": 0, "seconds": n, "output": found},
            {"type": "span", "parent": f"s{n}", "name": "search", "documents": [{"text": f"page {found}"}]},
            {"type": "model_call", "parent": f"s{n}", "model": "m", "output": found, "cost": 0.5, "seconds": 0.25},
        ]

    folder.project(numbered(1)).imported("baseline", trials("0", "0", "0"))
    folder.imported("candidate", trials("0", "0", "7"))
    base = signed_in(page, view, folder)
    page.goto(f"{base}case?id=c0")
    assert [each.split()[:2] for each in page.locator(".trial[open] > summary").all_inner_texts()] == [
        ["Trial", "3"]
    ] * 2
    assert page.inner_text(".output ins") == "7" and "are the same" not in text(page)
    parting = page.locator(".v-step .v-step:has(.v-parting)").last
    assert parting.inner_text().startswith("search") and "page 7" in parting.inner_text()
    assert "3.00 s · $0.500" in text(page) and "250 ms · $0.500" in text(page)
    page.locator(".answer").last.get_by_role("link", name="Compare").first.click()
    page.wait_for_url("**trial=3&trial=1")
    assert "The outputs are the same. The transcripts take the same steps." in text(page)
    page.goto(f"{base}case?id=c0&run=candidate")
    assert "Trial 1 against trial 3" in text(page) and page.inner_text(".output ins") == "7"


def test_chats_directions_images_and_a_far_change(folder, view, page):
    def chat(days):
        call = {"id": f"call{days}", "function": {"name": "run", "arguments": '{"code": "if a:\\n    b"}'}}
        return [
            {"role": "user", "content": f"أين الطلب ABC-12؟\nWhere is it? {MARKUP}"},
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {
                "role": "assistant",
                "content": "お届けします。\n" * 400 + f"返品は{days}日以内です。" + "以上です。" * 400,
            },
        ]

    drawing = '<svg xmlns="http://www.w3.org/2000/svg" width="200" height="3000"><path d="M0 0h9v9z"/></svg>'
    addresses = (
        f"data:image/svg+xml;base64,{base64.b64encode(drawing.encode()).decode()}",
        "http://example.invalid/a.png",
    )
    paired(folder, chat("七"), chat("十"), [{"type": "image_url", "image_url": {"url": each}} for each in addresses])
    page.emulate_media(color_scheme="dark")
    page.goto(signed_in(page, view, folder) + "case?id=c0")
    output = page.locator(".output").last
    assert output.locator(".v-turn > .v-head").all_inner_texts() == ["user", "assistant", "assistant"]
    assert output.locator(".v-call .v-code").inner_text() == "if a:\n    b" and MARKUP in output.inner_text()
    assert page.locator("ins").all_inner_texts() == ["十"] and 0 < page.locator("ins").evaluate(BOX)["top"] < 720
    # The Arabic line starts at the right, and the English one under it at the left.
    starts = output.locator(".v-text").first.evaluate("""element => [0, 18].map((at) => {
        const range = new Range();
        range.setStart(element.firstChild, at);
        range.setEnd(element.firstChild, at + 1);
        return (range.getBoundingClientRect().left - element.getBoundingClientRect().left) / element.clientWidth;
    })""")
    assert starts[0] > 0.9 and starts[1] < 0.1
    image = page.locator("main img")
    assert image.evaluate(BOX)["width"] == 200
    assert "rgb(221, 221, 221)" in image.evaluate("element => getComputedStyle(element).backgroundImage")
    page.evaluate("scrollTo(0, 0)")
    page.keyboard.press("n")
    assert 0 < page.locator(".current-change").evaluate(BOX)["top"] < 720


def test_a_judged_case_and_its_tags(folder, view, page):
    config = (
        '[systems.strict]\npython = "app:judge"\n[scorers.kind]\ntype = "judge"\nrubric = "r.md"\njudge = "strict"\n'
    )
    folder.project(numbered(1), config, 'def judge(prompt): return "It is curt. VERDICT: fail"')
    folder.write("r.md", "Would a guest feel welcome?\n\n{{ output }}")
    folder.imported("candidate", {"c0": "No."})
    folder.api.judge("candidate")
    for author, grade, note in (("first", "pass", "Fine by me."), ("second", "fail", "")):
        review = folder.api.review(["candidate"], author=author)
        review.label(review.items[0], grade, note)
    page.goto(signed_in(page, view, folder) + "case?id=c0&author=third")
    for shown in (
        "Would a guest feel welcome?",
        "judged by strict",
        "It is curt.",
        "first gave ✓ pass",
        "second gave ✕ fail",
    ):
        assert shown in text(page)
    assert text(page).count("Fine by me.") == 1

    def save(tags, note):
        page.locator(".tagging > summary").click()
        page.get_by_label("Tags").fill(tags)
        page.get_by_label("Note").fill(note)
        with page.expect_navigation():
            page.get_by_role("button", name="Save").click()
        given = folder.trial(run="candidate").annotation
        return given.tags, [(each.author, each.text) for each in given.notes if not each.measure]

    assert save("Rude, short", MARKUP) == (["rude", "short"], [("third", MARKUP)]) and MARKUP in text(page)
    # What another person changes meanwhile stays.
    folder.api.tag("candidate", "c0", ["tone"], remove=["short"], author="first")
    assert save("rude", "") == (["rude", "tone"], [])


def test_the_report_stacks_on_a_phone_and_fits_in_print(folder, page):
    paired(folder, "x" * 200 + " Yes " + "word " * 60, "x" * 200 + " No " + "word " * 60)
    folder.api.report(out=folder.path / "r.html", by=["topic"])
    page.goto((folder.path / "r.html").as_uri())
    page.get_by_text("In full").click()
    too_wide = "[...document.querySelectorAll('html, .scroll')].filter((e) => e.scrollWidth > e.clientWidth).length"
    page.set_viewport_size({"width": 390, "height": 800})
    old, new = (page.locator(f".moved > .pair {mark}").evaluate(BOX) for mark in ("del", "ins"))
    bar, ruler = (page.locator(each).first.evaluate(BOX) for each in (".bar", ".ruler"))
    assert page.evaluate(too_wide) == 0 and old["bottom"] < new["top"]
    assert (bar["left"], bar["width"]) == (ruler["left"], ruler["width"]) and bar["width"] > 300
    page.set_viewport_size({"width": 688, "height": 800})
    page.emulate_media(media="print")
    assert page.evaluate(too_wide) == 0 and page.locator(".moved > .pair ins").is_visible()
