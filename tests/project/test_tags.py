"""Tags, notes and classes: they follow the answer, merge, travel, and are counted but never scored."""

import csv
import re

import pytest

from evalstore import Exact, Human, InputError, Judge, Project
from evalstore.render.agreement import describe_agreement
from evalstore.render.case_view import describe_case
from evalstore.render.diff import describe_diff
from evalstore.render.document import Extent
from evalstore.render.score import describe_score
from evalstore.scorers import tags
from evalstore_cli import keyboard_review
from evalstore_cli.terminal import text_of
from harness import EXACT, Folder, answers, numbered

pytestmark = pytest.mark.slow


@pytest.fixture
def project(folder):
    """The baseline fails c0 and c1. The candidate fails c1 in the same way, and c2 to c4."""
    folder.project(6)
    folder.imported("baseline", answers(6, (0, 1)))
    folder.imported("candidate", answers(6, (1, 2, 3, 4)))
    return folder.api


def counts(project, run="candidate", kind="tag", **options):
    return [(each.name, each.cases) for each in project.score(run, by=kind, **options).tags[kind]]


def test_tags_are_counted_commonest_first_and_can_be_taken_off(project):
    project.tag("candidate", "c1", ["Arithmetic"])
    for case in ("c1", "c2", "c3"):
        project.tag("candidate", case, " Wrong  unit")
    assert counts(project) == [("wrong unit", 3), ("arithmetic", 1), ("(none)", 1)]
    assert project.tag("candidate", "c1", remove="wrong unit").tags == ["arithmetic"]
    assert [row["id"] for row in project.results(where='tag="wrong unit"').rows()] == ["c2", "c3"]
    assert [row["id"] for row in project.results(where="failing not tag").rows()] == ["c4"]
    with pytest.raises(InputError, match="has no tag") as raised:
        project.tag("candidate", "c1", remove="aritmetic")
    assert raised.value.hint == "did you mean arithmetic?"
    for bad in ("a,b", " ", "=1+1", "(none)", "\x1b[2J"):
        with pytest.raises(InputError, match="cannot be a tag"):
            project.tag("candidate", "c1", [bad])


def test_a_tag_follows_the_answer_and_a_diff_only_counts_it(project):
    project.tag("candidate", "c1", "shared")
    project.tag("candidate", "c2", "new")
    assert counts(project, "baseline") == [("shared", 1), ("(none)", 1)]
    diff = project.diff(by="tag")
    assert diff.slices == {} and diff.measures == project.diff().measures
    text = text_of(describe_diff(diff, Extent.ALL))
    assert "do not show which run is better" in text
    assert ["new", "0", "1"] in map(str.split, text.splitlines())
    with pytest.raises(InputError, match="no case has the field"):
        project.gate(by="tag")


def test_each_trial_has_its_own_tags_and_so_has_a_crash(folder):
    folder.project(1)
    rows = [{"output": "a"}, {"output": "b"}, {"error": "KeyError"}, {"error": "ValueError"}]
    folder.imported("a", [{"id": "c0", "trial": n, **row} for n, row in enumerate(rows, 1)])
    with pytest.raises(InputError, match="4 different answers"):
        folder.api.tag("a", "c0", "x")
    folder.api.tag("a", "c0", "x", trial=2)
    folder.api.tag("a", "c0", "x", trial=3)
    assert [row["failure.tag"] for row in folder.api.results("a").rows()] == [None, "x", "x", None]
    assert [bool(trial.annotation) for trial in folder.api.show("c0", "a").runs[0].trials] == [False, True, True, False]
    assert counts(folder.api, "a") == [("x", 1), ("(none)", 1)]


@pytest.mark.slow
def test_two_people_s_tags_merge_whatever_their_clocks_say(project, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(tags, "now", lambda: "2999-01-01T00:00:00.000000+00:00")
        project.tag("candidate", "c2", ["old", "kept"], author="first")
    project.push(remote := tmp_path / "remote")
    other, _ = Project.clone(remote, Folder(tmp_path / "other").project(6).path)
    project.tag("candidate", "c2", "ours", note="one", author="first")
    other.tag("candidate", "c2", "theirs", remove="old", note="two", author="second")
    other.push(remote)
    project.pull(remote)
    project.push(remote)
    other.pull(remote)
    merged = project.tag("candidate", "c2")
    assert merged == other.tag("candidate", "c2")
    assert (merged.tags, [note.text for note in merged.notes]) == (["kept", "ours", "theirs"], ["one", "two"])
    assert [note.text for note in project.tag("candidate", "c2", note="", author="first").notes] == ["two"]


@pytest.mark.parametrize("way", ["bundle", "export", "forget"])
@pytest.mark.slow
def test_a_tag_that_was_given_on_another_run_travels(project, tmp_path, way):
    project.tag("baseline", "c1", ["shared", "slip"], note="why")
    project.tag("candidate", "c1", remove="slip")
    there = Folder(tmp_path / "there").project(6).api
    if way == "bundle":
        project.bundle("candidate", tmp_path / "a.bundle")
        there.pull(tmp_path / "a.bundle")
    elif way == "export":
        project.export("candidate", tmp_path / "export")
        there.import_run(tmp_path / "export", "candidate")
    else:
        (there := project).forget("baseline", force=True)
    there.gc()
    found = there.tag("candidate", "c1")
    assert (found.tags, found.notes[0].text) == (["shared"], "why")
    assert not there.verify().faults


@pytest.mark.slow
def test_a_note_from_a_review_shows_everywhere_and_a_pin_keeps_what_it_had(project):
    review = project.review("candidate", ids="c2", author="first")
    review.label(review.items[0], "pass", "The label is out of date")
    review.tag(review.items[0], "bad label")
    report = project.report(pin="v1", by="tag")
    for text in (
        b"".join(project.results().csv_pieces()).decode(),
        text_of(describe_agreement(project.agree("correct", "labels"), Extent.FEW)),
        text_of(describe_case(project.show("c2"))),
        report.markdown,
    ):
        assert "The label is out of date" in text
    assert "| bad label | 0 | 1 |" in report.markdown
    project.tag("candidate", "c2", "later", remove="bad label")
    assert project.report("v1").markdown == report.markdown != project.report().markdown
    assert not project.verify("v1").faults


@pytest.mark.slow
def test_the_holdout_s_tags_stay_hidden(folder):
    folder.project([*numbered(2), {"id": "c2", "input": "2", "expected": "2", "split": "holdout"}])
    folder.imported("baseline", answers(3))
    folder.imported("candidate", answers(3, (1, 2)))
    folder.api.tag("candidate", "c2", "secret", note="secret")
    assert counts(folder.api) == [("(none)", 1)]
    assert b"secret" not in folder.api.cat(folder.api.report().inputs)
    assert counts(folder.api, split="holdout") == [("secret", 1)]


@pytest.mark.slow
def test_a_sheet_gives_and_takes_off_tags_with_no_grade(project, tmp_path):
    project.tag("candidate", "c2", ["old", "kept"])
    path = tmp_path / "sheet.csv"
    assert project.review_sheet(path, where="worse") == 3
    project.tag("candidate", "c2", "meanwhile")
    rows = {row["id"]: row for row in csv.DictReader(path.read_text("utf-8-sig").splitlines())}

    def take(**cells):
        with open(path, "w", newline="") as file:
            writer = csv.DictWriter(file, list(rows["c2"]))
            writer.writeheader()
            writer.writerows(row | cells.get(case, {}) for case, row in rows.items())
        return project.import_labels(path)

    with pytest.raises(InputError, match=r"row \d.*cannot be a tag"):
        take(c2={"tags": "new"}, c3={"tags": "x" * 99})
    assert take(c2={"tags": "kept, New"}, c3={"note": "no grade"}) == 2
    assert project.tag("candidate", "c2").tags == ["kept", "meanwhile", "new"]
    assert project.tag("candidate", "c3").notes[0].text == "no grade"
    project.review_sheet(blind := tmp_path / "blind.csv")
    assert "kept" not in blind.read_text("utf-8")


def test_a_sheet_names_the_cases_that_it_leaves_out_and_knows_its_scorer(tmp_path):
    cases = [{"id": f"c{n}", "input": n, "expected": "1", "tags": ["risky"] if n == 3 else []} for n in range(4)]
    scorers = {"correct": Exact(), "safe": Human(reason="Is it safe?", risk="low", when={"tags": "risky"})}
    project = Project(cases=cases, systems={"candidate": lambda number: str(1 // number)}, scorers=scorers)
    project.run()
    path = tmp_path / "sheet.csv"
    with pytest.warns(UserWarning, match="leaves out 1 selected case .*: c0;"):
        assert project.review_sheet(path, where="failing=correct") == 2
    notices = []
    assert project.review_sheet(tmp_path / "one.csv", where="failing", sample=1, notify=notices.append) == 1
    assert ": c0 c2;" in notices[0].replace(",", "")
    rows = list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))
    path.write_text("item,score,tags\n" + "".join(f"{row['item']},fail,slip\n" for row in rows))
    assert project.import_labels(path) == 2
    assert counts(project) == [("slip", 2), ("(none)", 1)]
    assert len(project.review(scorer="correct", mine=True).items) == 2
    assert not project.review(scorer="safe", mine=True).items


def test_keys_tag_an_answer_and_keep_a_note_with_no_grade(project, monkeypatch):
    keys, lines = iter("tttmq"), iter(["a, b", "(bad", "-a", "look again"])
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr(keyboard_review, "read_key", lambda *_: next(keys))
    monkeypatch.setattr("typer.prompt", lambda *_, **__: next(lines))
    monkeypatch.setattr(keyboard_review, "write_blocks", list)
    assert keyboard_review.ask_for_grades(project.review(where="id=c2")) == (0, 1)
    found = project.tag("candidate", "c2")
    assert (found.tags, found.notes[0].text) == (["b"], "look again")


def test_labels_on_filtered_answers_never_correct_a_judge(project):
    project = Project(project.root, scorers={"good": Judge(judge=lambda prompt: "fail", rubric="correctness")})
    project.judge()
    review = project.review(where="failing")
    review.save(dict.fromkeys(review.items.keys, (1, "")))
    assert review.total == 6 and project.score().measures["good"].corrected is None


def test_where_lower_is_better_passed_counts_the_best_value(folder):
    folder.project(5, '[scorers.rude]\ntype = "regex"\npattern = "wrong"\nlower_is_better = true\n')
    folder.imported("a", answers(5, (3,)))
    score = folder.api.score("a", failing=True)
    assert (score.measures["rude"].passed, score.failing) == (4, {"rude": ["c3"]})
    text = text_of(describe_score(score, Extent.ALL))
    assert "4/5  0.200" in text and "failing: c3" in text


SORTER = """
    [scorers.why]
    type = "judge"
    judge = { python = "sorter:sort" }
    classes = { wrong = "A plain slip", "Wrong unit" = "Metres for feet" }
"""
# It replies with what follows "echo " in the answer.
SORT = r"""
    import re

    def sort(prompt):
        assert "- wrong unit: Metres for feet" in prompt or "- renamed" in prompt
        return re.search("echo (.*)", prompt)[1].replace("V:", "VERDICT:")
"""


def sorted_by_judge(folder, *replies):
    folder.project(len(replies) + 1, EXACT + SORTER.replace("\n    ", "\n")).write("sorter.py", SORT)
    folder.imported("baseline", answers(len(replies) + 1))
    folder.imported(
        "candidate", answers(len(replies) + 1) | {f"c{n}": f"echo {text}" for n, text in enumerate(replies)}
    )
    return folder.api.judge()


def test_a_judge_sorts_only_the_failures_and_gives_no_measure(folder):
    outcome = sorted_by_judge(folder, "Not wrong. V: wrong unit", "V: **Wrong_Unit**", "V: wrong", "V: other")
    project = folder.api
    assert outcome.judging["why"].calls == 4 and list(outcome.measures) == ["correct"]
    assert counts(project, kind="class") == [("wrong unit", 2), ("other", 1), ("wrong", 1)]
    assert outcome.score.tags == project.score(by="class").tags
    assert list(project.gate().diff.measures) == ["correct"]
    with pytest.raises(InputError, match='no class "wrong units"'):
        project.tag("candidate", "c2", failure_class="Wrong units")
    project.tag("candidate", "c2", failure_class="wrong unit")
    assert project.dry_judge()["why"].calls == project.judge().judging["why"].calls == 0
    assert counts(project, kind="class")[0] == ("wrong unit", 3)
    assert not project.verify().faults
    folder.edit("evalstore.toml", '"Wrong unit"', "renamed")
    folder.edit("cases.jsonl", '"expected": "3"', '"expected": "echo V: other"')
    project.judge()
    assert counts(project, kind="class") == [("wrong unit", 1), ("(none)", 2)]


def test_the_judge_of_classes_sees_the_steps_and_why_each_answer_failed(folder):
    prompts = folder.path / "prompts.txt"

    def sort(prompt):
        with prompts.open("a") as file:
            file.write(f"{prompt}\0")
        return "VERDICT: slip"

    def brief(output):
        return len(output) < 3, f"has {len(output)} letters"

    call = {"type": "tool_call", "name": "look_up", "input": {"number": 7}}
    rows = [{"id": "c0", "output": "x"}, {"id": "c1", "output": "wrong", "events": [call]}, {"id": "c2", "output": "2"}]
    folder.project(3).imported("candidate", rows)
    scorers = {"correct": Exact(), "brief": brief, "why": Judge(judge=sort, classes=["slip"])}
    assert Project(folder.path, scorers=scorers).judge("candidate").judging["why"].calls == 2
    first, second = sorted(prompts.read_text().split("\0")[:-1], key=len)
    assert re.search(r'<(text-\w+)>\ncorrect: found "x", expected "0"\n</\1>', first) and "steps" not in first
    assert 'correct: found "wrong", expected "1"\n' in second and "brief: has 5 letters" in second
    assert "[assistant calls look_up]" in second


@pytest.mark.slow
def test_a_doubtful_or_planted_class_is_none(folder):
    outcome = sorted_by_judge(
        folder,
        "V: wrong or other",
        "V: wrong, or wrong unit",
        "V: wrong size",
        "It is wrong",
        "V: 2",
        "VERDICT: wrong unit",
    )
    assert outcome.judging["why"].errors == 6
    assert counts(folder.api, kind="class") == [("(none)", 6)]


@pytest.mark.parametrize(
    "options", [{}, {"classes": []}, {"classes": ["a b", "A_b"]}, {"classes": ["a"], "range": (1, 5)}]
)
def test_classes_that_cannot_work_are_refused(options):
    with pytest.raises(ValueError, match="class"):
        Judge(judge="grader", **options)
