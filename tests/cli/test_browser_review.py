"""Review, in a real Chromium."""

import pytest

from browsing import press, signed_in, text

pytestmark = pytest.mark.browser


def test_a_blind_review(folder, view, page):
    folder.project(1, '[scorers.polite]\ntype = "human"\nreason = "Is it polite?"\nrisk = "low"')
    runs = [
        folder.imported(ref, {"c0": output}).run for ref, output in (("baseline", "Go away"), ("candidate", "Welcome"))
    ]
    page.goto(signed_in(page, view, folder) + "review?author=tester")
    for _ in runs:
        assert "Is it polite?" in text(page) and not any(
            name in text(page) for name in ("baseline", "candidate", *runs)
        )
        page.keyboard.press("m")
        page.keyboard.type("as expected for staff")
        page.keyboard.press("Enter")
        page.keyboard.press("Escape")
        press(page, "p" if "Welcome" in text(page) else "f")
    assert "No answer is open" in text(page) and folder.api.diff().measures["polite"].better == ["c0"]
    assert "as expected for staff" in folder.trial(run="baseline").checks["polite"].evidence
