import pytest

from evalstore import Project, RuleScorer
from harness import answers, numbered


@pytest.fixture
def own(folder):
    """A scorer class, and a project that has it."""

    class Own(RuleScorer, frozen=True, kw_only=True):
        def grade(self, answer, label):
            return True

    folder.project(numbered(4, critical=True), "")
    folder.imported("baseline", answers(4))
    folder.imported("candidate", answers(4, wrong=[2]))
    return Own, Project(folder.path, scorers={"own": Own()})


def test_a_changed_grade_gives_new_scores_and_fails_a_critical_case(own):
    scorer, project = own
    assert project.score("candidate").measures["own"].mean == 1
    assert project.gate().verdict == "ship"
    scorer.grade = lambda self, answer, label: answer == label
    assert project.score("candidate").measures["own"].mean == 0.75
    gate = project.gate()
    assert (gate.verdict, [blocker.case for blocker in gate.blockers]) == ("do-not-ship", ["c2"])
