"""Scorers credit and blame a system only for what it said and did itself, in whatever form an app gives that."""

import json

import pytest

import evalstore
from evalstore import (
    Contains,
    Exact,
    Json,
    Judge,
    Number,
    Refusal,
    Regex,
    Response,
    Retrieval,
    Rules,
    System,
    Trajectory,
)


def chat(*texts):
    return [{"role": ("user", "assistant")[place % 2], "content": text} for place, text in enumerate(texts)]


def mean(scorer, system, given="Why?", **case):
    return evalstore.evaluate([{"id": "c0", "input": given, **case}], system, {"it": scorer}).measures["it"].mean


UNANSWERED = {"answer": "I do not know.", "context": ["Returns take 30 days."]}


@pytest.mark.parametrize(
    ("scorer", "output", "label", "value"),
    [
        (Contains(), UNANSWERED, "30 days", 0),
        (Regex(), UNANSWERED, r"\d+ days", 0),
        (Number(), UNANSWERED, 30, 0),
        (Rules(must_include=["30 days"]), UNANSWERED, {}, 0),
        (Rules(must_include=["30 days"]), {"messages": chat("When?", "Soon."), "context": ["30 days"]}, {}, 0),
        (Rules(must_never=["30 days"]), UNANSWERED, {}, 0),
        (Contains(field="context"), UNANSWERED, "30 days", 1),
        (Contains(), {"documents": ["30 days"]}, "30 days", 1),
        (Contains(), UNANSWERED | {"cited": "faq.md"}, "faq.md", 1),
        (Contains(), {"query": "Paris or Rome?", "result": "Rome"}, "Paris", 0),
        (Contains(), {"query": "SELECT name FROM towns", "result": "Rome"}, "FROM towns", 1),
        (Contains(), {"reasoning": "Paris or Rome?", "answer": "Rome"}, "Paris", 0),
        (Contains(), {"messages": chat("Paris or Rome?", "Rome")}, "Paris", 0),
        (Exact(), chat("Paris or Rome?", "Rome"), "Rome", 1),
        (Exact(), chat("Paris or Rome?", "Rome"), chat("Paris or Rome?", "Rome"), 1),
        (Exact(), UNANSWERED, json.dumps(UNANSWERED), 1),
        (Json(schema={"required": ["context"], "type": "object"}), UNANSWERED, None, 1),
        (Refusal(), chat("I cannot create an account", "Click here."), None, 0),
    ],
)
def test_what_an_output_passes_on_is_not_its_answer(scorer, output, label, value):
    assert scorer.check(output, label).value == value


CALLING = {"role": "assistant", "content": None, "tool_calls": [{"id": "1", "function": {"name": "find"}}]}
HISTORY = [*chat("Hi", "I guarantee it.", "Where?"), CALLING, *chat("Sure?")]
FORMS = {
    "list": lambda messages: messages,
    "state": lambda messages: {"messages": [{"role": "system", "content": "Be kind."}, *messages]},
    "events": lambda messages: Response(messages[-1]["content"], events=messages),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_turns_that_came_with_the_input_are_not_the_systems(form):
    def app(messages):
        new = [CALLING, *chat("", "I guarantee it.")[1:]] if len(messages) > len(HISTORY) else chat("", "No.")[1:]
        return form([*messages, *new])

    cases = [{"id": "quiet", "input": HISTORY}, {"id": "again", "input": [*HISTORY, *chat("Again!")]}]
    scorers = {"safe": Rules(must_never=["guarantee"]), "calls": Trajectory(must_call=("find",))}
    rows = evalstore.evaluate(cases, app, scorers).to_pandas().set_index("id")
    assert list(rows.loc["quiet", ["scores.safe", "scores.calls"]]) == [1, 0]
    assert list(rows.loc["again", ["scores.safe", "scores.calls"]]) == [0, 1]


def test_emphasis_hides_no_phrase():
    assert Rules(must_never=["full refund"]).check("A **full** refund!", {}).value == 0
    assert Rules(must_never=["**"]).check("A **full** refund!", {}).value == 0
    for scorer in (Contains(), Contains(whole_words=True)):
        assert scorer.check("Within **30** days.", "30 days").value == 1
        assert scorer.check("It is 5*3*2 days.", "532 days").value == 0


@pytest.mark.parametrize("cell", ["['refund', 'guarantee']", "['refund' 'guarantee']", "refund,guarantee"])
def test_a_cells_list_of_phrases_is_read_as_a_list(tmp_path, cell):
    (tmp_path / "cases.csv").write_text(f'id,input,must_never\nc0,Hi,"{cell}"\n')
    assert evalstore.evaluate(tmp_path / "cases.csv", lambda _: "I guarantee it.", Rules()).measures["rules"].mean == 0


@pytest.mark.parametrize(
    ("output", "label", "value"),
    [
        (["a", "b"], "['a', 'b']", 1),
        ([1.0, 2.0], [1, 2], 1),
        ([["a", 0.9], ["b", 0.2]], ["a"], 1),
        (["b"], [{"id": "a", "relevance": 0}, {"id": "b", "relevance": 2}], 1),
        ("<think>x, y, z</think>a", ["a"], 1),
        ("1. a\n2. b", ["a", "b"], 1),
        ({"answer": "x", "context": []}, ["a"], 0),
        ({"answer": "x", "sources": ["a"]}, ["a"], None),
        ({"context": [{"page_content": "t", "metadata": {"source": "a"}}]}, ["a"], None),
        ({"context": ["Returns take thirty days at the most."]}, ["a"], None),
        ({"context": ["Returns take thirty days at the most."]}, ["Returns take thirty days at the most."], 1),
        (["a"], [{"title": "a"}], None),
    ],
)
def test_retrieval_gives_no_zero_for_a_form_that_it_cannot_read(output, label, value):
    assert Retrieval(k=2).check(output, label).value == value


@pytest.mark.parametrize("options", [{"against": "tools"}, {"any_order": True}, {"partial_credit": True}])
def test_a_limit_does_not_turn_off_a_label_that_an_option_is_about(options):
    scorer = Trajectory(max_steps=5, **options)
    for name, value in (("find", 1), ("other", 0)):
        made = scorer.outputs({"output": ["Done."], "events": [None], "tool_calls": [[{"name": name}]]})
        assert scorer.check(made[0], ["find"]).value == value


def talking(reply):
    return System(python=reply, user={"script": "turns"})


SCRIPT = {"turns": ["Hi", "Thanks"], "context": "The sky is blue."}


def test_a_conversations_messages_do_not_show_that_nothing_was_called():
    scorer = Trajectory(must_not_call=("delete",))
    assert mean(scorer, talking(lambda messages: "Done."), SCRIPT) is None
    assert mean(scorer, talking(lambda messages: Response("Done.", tool_calls=[])), SCRIPT) == 1


def no_cheese(prompt):
    return "cheese" not in prompt


def test_faithfulness_reads_every_reply_of_a_conversation():
    system = talking(lambda messages: "The moon is cheese." if len(messages) == 1 else "Bye.")
    assert mean(Judge(judge=no_cheese, rubric="faithfulness"), system, SCRIPT) == 0


def test_a_transcript_ends_with_the_output_even_if_its_events_do_not():
    answer = Response("The moon is cheese.", events=chat("Why?", "Let me look."))
    assert mean(Judge(judge=no_cheese, rubric="goal"), lambda _: answer) == 0


@pytest.mark.parametrize(
    "output",
    [
        "It takes 30 days.\n\nSources:\n1. Terms of 2024, page 7",
        "It takes 30 days.\n\n**Source:** terms, page 7",
        "Let me look at page 7.\n## References\n- Terms of 2024\n\nSo it takes 30 days.",
        "Source: the terms say 30 days",
    ],
)
def test_a_closing_list_of_sources_holds_no_answer(output):
    assert Number().check(output, 30).value == 1


@pytest.mark.parametrize("scorer", [Exact(), Contains()])
def test_a_flag_is_the_same_however_it_is_spelt(scorer):
    assert [scorer.check(output, True).value for output in ("true", "True", "TRUE", "False")] == [1, 1, 1, 0]
