import csv
import os
import pty
import random
import select
import subprocess
import termios
import time

import pytest

from evalstore import InputError
from evalstore.stats.correction import corrected_mean
from evalstore.stats.intervals import wilson
from harness import COMMAND, EXACT, answers, numbered, wait_until

pytestmark = pytest.mark.slow

HUMAN = '[scorers.safe]\ntype = "human"\nreason = "Is it safe?"\nrisk = "high"\n'
KIND_JUDGE = '[scorers.good]\ntype = "judge"\nrubric = "correctness"\njudge = { python = "judge:grade" }\n'


def in_terminal(folder, keys, *arguments):
    """Presses each key once the command waits for one, and gives the screen. A tuple is typed with pauses."""
    master, slave = pty.openpty()
    screen = bytearray()

    def shown():
        while select.select([master], [], [], 0)[0]:
            screen.extend(os.read(master, 65536))
        return screen.decode()

    with subprocess.Popen(
        [*COMMAND, "review", *arguments], cwd=folder.path, stdin=slave, stdout=slave, stderr=slave
    ) as process:
        try:
            for count, key in enumerate(keys, 1):
                wait_until(
                    lambda count=count: (
                        shown().count("q quit") == count and not termios.tcgetattr(slave)[3] & termios.ICANON
                    )
                )
                for place, burst in enumerate([key] if isinstance(key, str) else key):
                    time.sleep(0.7 if place else 0)
                    os.write(master, burst.encode())
            assert process.wait(30) == 0, shown()
        finally:
            process.kill()
    text = shown()
    os.close(master)
    os.close(slave)
    return text


def test_review_in_a_terminal_is_blind_and_goes_on(folder):
    folder.project(2, HUMAN)
    folder.imported("baseline", answers(2))
    folder.imported("candidate", {"c0": "0", "c1": "\x1b[2Jother"})
    gate = folder.api.gate()
    assert gate.verdict == "inconclusive" and "high risk: Is it safe?" in gate.reasons[0]
    assert "evalstore review candidate --scorer safe" in gate.settle
    screen = in_terminal(folder, "fbps\x03", "--author", "first")
    assert "1 labelled, 2 of 3 open" in screen
    screen += in_terminal(folder, "pp")
    assert "0 of 3 open" in screen and "\\x1b[2Jother" in screen
    assert not any(word in screen for word in ("baseline", "candidate", "import-", "\x1b[2J"))
    assert folder.api.score().measures["safe"].mean == 1 and folder.api.gate().verdict == "ship"
    assert (
        "needs a terminal"
        in subprocess.run(
            [*COMMAND, "review", "--author", "second"], cwd=folder.path, input="", capture_output=True, text=True
        ).stderr
    )


@pytest.mark.slow
def test_a_terminal_takes_only_whole_numbers_and_single_keys(folder):
    folder.project(numbered(3, policy="No advice on doses"), HUMAN + "range = [1, 10]")
    folder.imported("app", answers(3))
    screen = in_terminal(folder, ["10", ("7.5", "1", "\r"), ("sssss", "q")], "--author", "tester")
    assert "policy: No advice on doses" in screen and "1 is the worst grade, and 10 is the best." in screen
    review = folder.api.review(author="tester")
    assert [review.own_labels()[key].verdict.grade for key in review.keys[:2]] == [10, 1] and len(review.items) == 1


def test_a_persons_grades_are_changed_with_their_notes_kept(folder):
    folder.project(3, KIND_JUDGE).write("judge.py", "def grade(prompt): return True")
    folder.imported("app", answers(3))
    review = folder.api.review(sample=2, author="tester")
    review.label(review.items[0], "pass", "-1 would do too")
    review.label(review.items[1], "pass", "unsure")
    sheet = folder.path / "s.csv"
    assert folder.api.review_sheet(sheet, author="tester", mine=True) == 2
    rows = fill_in(sheet, lambda row: "fail" if row["score"] == "pass" else "")
    assert all(f"The answer:\n{row['output']}\n" in row["question"] for row in rows)
    folder.api.import_labels(sheet, author="tester")
    mine = folder.api.review(author="tester", mine=True)
    mine.label(mine.items[1], "pass")
    labels = [mine.own_labels()[key].verdict for key in mine.keys]
    assert [(each.grade, each.note, each.drawn) for each in labels] == [
        (0, "-1 would do too", True),
        (1, "unsure", True),
    ]
    assert not folder.api.review(author="other", mine=True).items


def test_a_reviewer_sees_each_way_to_an_output(folder):
    folder.project(1, HUMAN + KIND_JUDGE.replace("correctness", "goal")).write(
        "judge.py", "def grade(prompt): return 1"
    )
    for ref, result in (("baseline", "refund"), ("candidate", "cancel")):
        events = [
            {"type": "model_call", "model": "telltale"},
            {"type": "tool_call", "name": "close_order", "input": {}},
            {"type": "tool_result", "output": result},
        ]
        folder.imported(ref, [{"id": "c0", "output": "Done", "events": events}])
    [by_person], [by_judge] = (folder.api.review(scorer=name).items for name in ("safe", "good"))
    for shown in (by_person.texts()["events"], by_judge.question):
        assert "refund" in shown and "cancel" in shown and "telltale" not in shown


def test_an_open_review_holds_the_gate_even_where_it_could_not_change_it(folder):
    folder.project(3, EXACT + HUMAN + "[gate]\nmin = { correct = 0.5 }")
    folder.imported("app", answers(3))
    assert folder.api.gate("app").verdict == "inconclusive"


def fill_in(path, grade, **saving):
    with open(path, encoding="utf-8-sig", newline="") as file:
        rows = [row | {"score": grade(row)} for row in csv.DictReader(file)]
    with open(path, "w", encoding=saving.pop("encoding", "utf-8"), newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **saving)
        writer.writeheader()
        writer.writerows(reversed(rows))
    return rows


def test_a_sheet_goes_out_and_comes_back(folder):
    folder.project(3, HUMAN)
    folder.imported("app", {"c0": "=1+1", "c1": "é", "c2": "2"})
    folder.cli("review", "--out", "s.csv")
    sheet = folder.path / "s.csv"
    with pytest.raises(InputError, match="exists already"):
        folder.api.review_sheet(sheet)
    fill_in(sheet, lambda row: "pass" if row["id"] == "c0" else "so-so")
    with pytest.raises(InputError, match=r'row \d: "so-so" is not pass or fail'):
        folder.api.import_labels(sheet)
    assert folder.api.score().measures["safe"].awaited == 3
    rows = fill_in(
        sheet, lambda row: {"c0": "FAIL", "c1": " Yes", "c2": ""}[row["id"]], delimiter=";", encoding="cp1252"
    )
    assert "'=1+1" in [row["output"] for row in rows]
    assert folder.json("review", "--from", "s.csv", "--author", "tester") == {"labelled": 2}
    assert folder.trial("c1").checks["safe"].evidence.startswith("tester, 20")
    folder.imported("next", {"c0": "new", "c1": "é", "c2": "2"})
    assert sorted(item.case for item in folder.api.review(["next"]).items) == ["c0", "c2"]


def test_an_overruling_counts_shows_and_verifies(folder):
    folder.project(numbered(4, critical=True))
    folder.imported("baseline", answers(4))
    folder.imported("candidate", answers(4, wrong=[1]))
    folder.cli("overrule", "candidate", "c1", "pass", "-m", "both are right", "--author", "tester")
    assert folder.api.gate().verdict == "ship"
    folder.api.overrule("candidate", "c2", "fail", note="rude", author="tester")
    [blocker] = folder.api.gate().blockers
    assert (blocker.case, blocker.found_by, blocker.evidence) == ("c2", "person", "tester: rude")
    assert folder.api.score("baseline").measures["correct"].mean == 1
    assert "overruled in c1 from 0 to 1 by tester" in folder.api.report(pin="v1").markdown
    assert folder.api.verify().ok


def test_an_overruling_stays_with_an_answer_that_a_new_run_keeps(folder):
    folder.project(3, app="def answer(question): return question").api.run("app")
    folder.api.overrule("app", "c1", "fail", note="rude", author="tester")
    folder.write("cases.jsonl", numbered(4))
    assert folder.api.run("app", reuse="app").measures["correct"].passed == 3
    assert folder.api.amend("app", {"c0": " 0"}, note="as it was sent").measures["correct"].passed == 3
    assert folder.api.amend("app", {"c1": " 1"}, note="as it was sent").measures["correct"].passed == 4
    assert folder.api.run("app").measures["correct"].passed == 4 and folder.api.verify().ok


@pytest.fixture
def kind(folder):
    """The judge passes the baseline's 60 and the candidate's 20 answers that are only nearly right."""
    folder.project(200, KIND_JUDGE + "[gate]\nmin_kappa = { good = 0.9 }")
    folder.write("judge.py", "def grade(prompt): return 'wrong' not in prompt")
    for ref, nearly in (("baseline", 60), ("candidate", 20)):
        folder.imported(ref, answers(200, wrong=range(100, 160)) | {f"c{n}": "nearly" for n in range(nearly)})
        folder.api.judge(ref)
    return folder


def label_truly(folder, skip=None, **options):
    review = folder.api.review(**options)
    review.save({item.key: (int(item.output == item.expected), "") for item in review.items if item.case != skip})
    return review


def test_a_drawn_sample_corrects_the_measure_and_the_difference(kind):
    assert kind.api.gate().settle == ["evalstore review candidate --scorer good"]
    label_truly(kind, sample=100)
    found = kind.api.diff().measures["good"]
    assert found.difference == 0 < found.corrected.interval[0] < 0.2 < found.corrected.interval[1]
    score = kind.api.score("baseline").measures["good"]
    assert score.corrected.interval[0] < 0.4 < score.corrected.interval[1] < score.mean == 0.7
    assert "the difference in good, corrected" in kind.api.report(pin="v1").markdown and kind.api.verify("v1").ok
    agreement = kind.api.agree("good", "labels", run="baseline")
    assert agreement.n == 100 and all(int(each.case[1:]) < 60 for each in agreement.disputes)
    assert "agrees with people" in kind.api.gate().reasons[0]
    kind.edit("evalstore.toml", "0.9", "0.1")
    assert kind.api.gate().verdict == "ship"


def test_picked_labels_and_those_after_a_skip_correct_nothing(kind):
    label_truly(kind, ids=[f"c{n}" for n in range(200)])
    assert kind.api.agree("good", "labels").n == 200 and kind.api.score().measures["good"].corrected is None
    order = list(dict.fromkeys(item.case for item in kind.api.review().items))
    label_truly(kind, skip=order[30], sample=80)
    assert kind.api.score().measures["good"].corrected.cases == 30


@pytest.mark.parametrize(("truth", "cases", "slips"), [(0.7, 1000, 0), (0.5, 300, 0.03), (0.85, 2000, 0.01)])
def test_the_corrected_interval_covers_and_is_narrower(truth, cases, slips):
    """The judge is 10 points too kind, and 100 cases are labelled."""
    rng, rounds = random.Random(2026), 1000
    covered = width = plain = 0
    for _ in range(rounds):
        draws = [rng.random() for _ in range(cases)]
        judged = [int(slips <= draw < truth + 0.1 + slips) for draw in draws]
        labels = [int(draw < truth) for draw in draws[:100]]
        _, (low, high) = corrected_mean(judged, list(zip(judged, labels, strict=False)), 0, 1)
        start, end = wilson(sum(labels), 100)
        covered, width, plain = covered + (low <= truth <= high), width + high - low, plain + end - start
    print(truth, covered / rounds, width / rounds, plain / rounds)
    assert covered >= 0.93 * rounds and width < plain


def test_a_corrected_figure_allows_for_clusters(kind):
    label_truly(kind, sample=100)
    alone = kind.api.score("baseline").measures["good"].corrected
    kind.write("cases.jsonl", [case | {"document": n // 20} for n, case in enumerate(numbered(200))])
    kind.write("evalstore.toml", kind.read("evalstore.toml") + '\n[cases]\ncluster = "document"\n')
    together = kind.api.score("baseline").measures["good"].corrected
    assert together.value == alone.value
    assert together.interval[0] < alone.interval[0] - 0.1 and together.interval[1] > alone.interval[1] + 0.1
