"""Review, in a real Chromium."""

from urllib.parse import urljoin, urlsplit

import pytest

from browsing import press, signed_in, text
from harness import EXACT, answers, numbered

pytestmark = pytest.mark.browser
POLITE = '[scorers.polite]\ntype = "human"\nreason = "Is it polite?"\nrisk = "low"\n'


def grades(folder, author="tester", scorer=None):
    """Each of the author's grades and notes, in the order in which a review asks."""
    review = folder.api.review(scorer=scorer, author=author)
    labels = review.own_labels()
    return [(labels[key].verdict.grade, labels[key].verdict.note) for key in review.keys if key in labels]


def follow(page, name):
    with page.expect_navigation():
        page.get_by_role("link", name=name).last.click()


def test_a_blind_review(folder, view, page):
    folder.project(1, POLITE)
    runs = [
        folder.imported(ref, {"c0": output}).run for ref, output in (("baseline", "Go away"), ("candidate", "Welcome"))
    ]
    page.goto(signed_in(page, view, folder) + "review?author=tester")
    for _ in runs:
        assert "Is it polite?" in text(page) and "Pass: the answer is acceptable" in text(page)
        assert not any(name in text(page) for name in ("baseline", "candidate", *runs))
        page.keyboard.press("m")
        page.keyboard.type("as expected for staff")
        page.keyboard.press("Enter")
        press(page, "p" if "Welcome" in text(page) else "f")
    assert "No answer is open" in text(page) and folder.api.diff().measures["polite"].better == ["c0"]
    assert "as expected for staff" in folder.trial(run="baseline").checks["polite"].evidence

    # A slip on the last answer.
    before = grades(folder)
    press(page, "b")
    assert page.input_value("[name=note]") == "as expected for staff"
    press(page, "f" if before[1][0] else "p")
    assert grades(folder) == [before[0], (1 - before[1][0], "as expected for staff")]


def test_a_double_click_or_a_held_key_grades_one_answer(folder, view, page):
    folder.project(4, POLITE).imported("app", answers(4))
    page.goto(signed_in(page, view, folder) + "review?author=tester")
    with page.expect_navigation():
        page.get_by_role("button", name="Pass").hover()
        for _ in range(2):
            page.mouse.down()
            page.mouse.up()
            page.wait_for_timeout(200)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    with page.expect_navigation():
        page.keyboard.down("f")
    for _ in range(3):
        page.keyboard.down("f")
    page.keyboard.up("f")
    press(page, "s")
    assert grades(folder) == [(1, ""), (0, "")]


def test_a_number_is_saved_only_when_it_is_whole(folder, view, page):
    folder.project(4, POLITE + "range = [1, 10]\nthreshold = 7").imported("app", answers(4))
    page.goto(signed_in(page, view, folder) + "review?author=tester")
    assert "1 is the worst grade, and 10 is the best. 7 or more is a pass." in text(page)
    page.keyboard.press("1")
    page.wait_for_timeout(700)
    press(page, "0")
    page.keyboard.type("7.5\n")
    page.get_by_text('"7.5" is not a whole number from 1 to 10').wait_for()
    page.keyboard.press("Escape")
    press(page, "7")
    page.keyboard.press("1")
    press(page, "Enter")
    assert grades(folder) == [(10, ""), (7, ""), (1, "")]


def test_a_name_a_note_and_the_grades_outlast_a_restart(folder, view, browser):
    folder.project(3, POLITE).imported("app", answers(3))
    # The browser logs each refused request as an error, which the usual page would count as a fault.
    with browser.new_context() as context:
        page, address = context.new_page(), view(folder)
        page.goto(address)
        page.goto(urljoin(address, "/review"))
        page.fill("[name=author]:visible", "Zoë; tester")
        page.fill("[name=note]", "first note")
        with page.expect_navigation():
            page.get_by_role("button", name="Pass").click()
        page.fill("[name=note]", "typed before the restart")
        view.stop()
        page.get_by_role("button", name="Fail").click()
        page.get_by_text("Not saved: the viewer has stopped").wait_for()
        address = view(folder, "--port", str(urlsplit(address).port))
        page.get_by_role("button", name="Fail").click()
        page.get_by_text("Not saved: the viewer has restarted").wait_for()
        assert grades(folder, "Zoë; tester") == [(1, "first note")]

        other = context.new_page()
        other.goto(address)
        other.goto(urljoin(address, "/review"))
        assert other.input_value("[name=note]") == "typed before the restart" and "author" not in other.url
        with page.expect_navigation():
            page.get_by_role("button", name="Fail").click()
        follow(other, "Your grades")
        assert other.locator(".grades .note").all_inner_texts() == ["typed before the restart", "first note"]
        follow(other, "Change")
        press(other, "f")
        assert other.locator(".grades .grade").all_inner_texts() == ["✕ Fail"] * 2
    assert grades(folder, "Zoë; tester") == [(0, "first note"), (0, "typed before the restart")]


def test_the_whole_rubric_and_a_choice_of_scorer(folder, view, page):
    judge = '[scorers.allowed]\ntype = "judge"\nrubric = "rubric.md"\njudge = { python = "app:judge" }\n'
    folder.project(numbered(1, policy="No refunds on sale items"), POLITE + POLITE.replace("polite", "safe") + judge)
    folder.write("rubric.md", "Does {{ output }} keep to the policy {{ policy }}? Be strict.")
    folder.imported("app", {"c0": "A refund is on its way"})
    page.goto(signed_in(page, view, folder) + "review?author=tester")
    assert "Is it polite?" in text(page) and "No refunds on sale items" in text(page)
    with page.expect_navigation():
        page.select_option("[name=scorer]", "allowed")
    assert "Does A refund is on its way keep to the policy No refunds on sale items? Be strict." in text(page)
    assert "Pass: the answer meets the rubric" in text(page)
    press(page, "f")
    assert (grades(folder, scorer="allowed"), grades(folder, scorer="polite")) == ([(0, "")], [])
    page.goto(urljoin(page.url, "/review?mine=1"))
    follow(page, "allowed, in app")
    assert page.locator(".grades tbody th").all_inner_texts() == ["c0"]


@pytest.mark.parametrize(("config", "where"), [(EXACT, "failing"), ("", "output~wrong")])
def test_failures_are_tagged_without_a_grade(folder, view, page, config, where):
    folder.project(5, config).imported("app", answers(5, wrong=[1, 3]))
    page.goto(signed_in(page, view, folder) + "review?author=tester")
    page.fill("[name=where]", where)
    press(page, "Enter")
    for done in range(2):
        assert f"{done} of 2 done" in text(page)
        page.fill("[name=tags]", "Wrong unit, late")
        page.fill("[name=note]", "see the table")
        with page.expect_navigation():
            page.get_by_role("button", name="Save").click()
    assert "No answer is open" in text(page) and grades(folder) == []
    assert [row["id"] for row in folder.api.results(where='tag="wrong unit" note~table').rows()] == ["c1", "c3"]
    follow(page, "Go through them again")
    assert page.input_value("[name=note]") == "see the table"
    page.fill("[name=tags]", "late")
    with page.expect_navigation():
        page.get_by_role("button", name="Save").click()
    assert len(folder.api.results(where='tag="wrong unit"')) == 1
