"""`init --from`, on files as people have them."""

import json
import tomllib

import pytest

import evalstore
from evalstore import InputError
from file_shapes import ASK, CHOICES, SHAPES, table, two
from harness import needs_sandbox

pytestmark = pytest.mark.slow


def started(folder, name, content, ask=None):
    return evalstore.init(folder.path, source=folder.write(f"../{name}", content), ask=ask)


def scorer_of(folder):
    return tomllib.loads(folder.read("evalstore.toml")).get("scorers", {}).get("correct", {})


def mean_for(folder, *outputs):
    """The score of these outputs, which are for the cases that ask ASK and OTHER."""
    ids = [case["id"] for case in sorted(folder.api.read_cases(), key=lambda case: ASK not in json.dumps(case))]
    return folder.imported("app", dict(zip(ids, outputs, strict=True))).measures["correct"].mean


@pytest.mark.parametrize("name", SHAPES)
def test_all_of_the_question_and_nothing_else_is_sent(folder, name):
    content, scorer, label = SHAPES[name]
    project = started(folder, name, content)
    assert scorer_of(folder).get("type") == scorer
    assert bool(project.todo) == (scorer is None and name != "promptfoo.json")
    assert project.first.expected == label or (isinstance(label, str) and label in project.first.expected)
    assert "HIDE" not in json.dumps([case["input"] for case in folder.api.read_cases()])
    sent = "\n".join(text for _, text in project.first.messages)
    assert ASK in sent and '"role"' not in sent and "null" not in sent
    if isinstance(content, list) and name not in (
        "medqa.jsonl",
        "alpaca.jsonl",
        "ultrachat.jsonl",
        "prompt-and-chosen.jsonl",
    ):
        assert sent.count("ASK") == json.dumps(content[0]).count("ASK")
    assert folder.api.dry_run().calls >= 2


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("gsm8k.jsonl", "She makes $18.", "2"),
        ("mmlu.jsonl", "The answer is B", "The answer is C"),
        ("mmlu-columns.csv", "B", "A"),
        ("mmlu-from-pandas.csv", "A", "A"),
        ("mmlu-pro.jsonl", "The answer is (C).", "B"),
        ("winogrande.jsonl", "B", "B"),
        ("arc.jsonl", "B", "C"),
        ("medqa.jsonl", "B", "A"),
        ("math.jsonl", "So \\boxed{\\pi/4}", "\\boxed{4}"),
        ("aime.jsonl", "\\boxed{25}", "125"),
        ("boolq.jsonl", "True.", "I could not be sure."),
    ],
)
def test_a_benchmark_scores_as_it_is_published(folder, name, right, wrong):
    started(folder, name, SHAPES[name][0])
    assert mean_for(folder, right, wrong) == 0.5
    assert mean_for(folder, right, "") == 0.5


def test_choices_are_lettered(folder):
    [(_, text)] = started(folder, "mmlu.jsonl", SHAPES["mmlu.jsonl"][0]).first.messages
    assert text.startswith(f"{ASK}\n\nA. {CHOICES[0]}\nB. {CHOICES[1]}\nC. ")


@needs_sandbox
def test_code_is_tested_as_a_completion_or_as_a_chat_gives_it(folder):
    outputs = [
        "    return 1",
        "Here:\n```python\ndef f():\n    return 1\n```\nUse it so:\n```\n>>> f()\n```",
        "    return 2",
    ]
    test = "def check(candidate):\n    assert candidate() == 1"
    rows = [{"task_id": n, "prompt": f'def f():\n    """{n}"""\n', "test": test, "entry_point": "f"} for n in range(3)]
    started(folder, "HumanEval.jsonl", rows)
    folder.imported("app", dict(enumerate(outputs)))
    folder.api.judge("app")
    assert [folder.trial(str(n)).checks["correct"].value for n in range(3)] == [1, 1, 0]


def test_what_the_file_leaves_open_is_asked(folder):
    def ask(question, answers):
        asked.append(question)
        return next(at for at, answer in enumerate(answers) if answer.startswith(("english", "capital", "judge")))

    asked = []
    content = table("capital,english,notes", "Oslo lies at the end of a fjord,{},x")
    assert started(folder, "c.csv", content, ask).todo == [] and len(asked) == 3
    assert scorer_of(folder)["rubric"] == "correctness" and folder.api.read_cases()[0]["expected"].startswith("Oslo")


def test_every_problem_is_listed_at_once(folder):
    project = started(folder, "c.csv", "question,answer\na,1\nb,2\na,1\n,3\nb,\nc,\n,4\n")
    said = "\n".join(project.notes + project.todo)
    assert "row 4 repeats row 2, row 6 repeats row 3" in said
    assert "no input: " in said and "rows 5, 8" in said and "no label: " in said and "rows 6, 7" in said
    folder.write("c.csv", "question,answer\na,1\nb,2\na,1\n")
    assert folder.api.cases().cases == 3


def test_a_scorer_that_passes_a_non_answer_is_not_taken(folder):
    project = started(folder, "c.csv", table("question,answer", "{},sure", "{},Oslo"))
    assert scorer_of(folder)["type"] == "exact" and not project.todo


def test_a_detected_encoding_is_told(folder):
    project = started(folder, "c.csv", "问题,答案\n中国的首都是哪里？,北京\n".encode("gbk"))
    assert project.first.expected == "北京" and "was read as gb18030" in project.notes[0]


def test_a_class_is_never_a_template(folder):
    rows = [{"text": str(n), "label": ["a {% b", "c {# d"][n % 2]} for n in range(4)]
    assert "{" not in started(folder, "c.jsonl", rows).first.messages[0][1]


def test_unusable_labels_stop_a_run_before_any_call(folder):
    cases = two({"input": ASK, "expected": "Oslo"}, expected="Rome")
    app = "def answer(text): open('called', 'w').close(); return text"
    folder.project(cases, '[scorers.correct]\ntype = "number"\n', app)
    with pytest.raises(InputError, match=r'(?s)scorer correct cannot use .*1 more case.*type = "'):
        folder.api.run()
    assert not list(folder.path.parent.rglob("called"))
    folder.write("cases.jsonl", [{"input": "1", "expected": "1"}, {"input": "2", "expected": "x", "split": "holdout"}])
    assert "cannot use the label" in folder.api.cases().notes[0]
    assert folder.api.run().measures["correct"].mean == 1


def test_the_scorer_does_not_match_inside_a_word(folder):
    started(folder, "c.jsonl", two({"question": ASK, "answer": "Niger"}, answer="Lima"))
    assert mean_for(folder, "It is Niger.", "ask about the climate") == 0.5
    assert mean_for(folder, "Nigeria", "lima") == 0.5


@pytest.mark.parametrize("choices", [["1", "2", "3", "4"], ["w", "x", "y", "z"]])
def test_the_first_index_is_not_guessed(folder, choices):
    project = started(folder, "c.jsonl", [{"question": f"q{n}", "choices": choices, "answer": n} for n in (1, 2, 3)])
    assert not scorer_of(folder) and project.todo and "index_from = 1" in project.notes[-1]


@pytest.mark.parametrize(
    ("labels", "is_open"),
    [("1.500 2.250 12.000 30", True), ("3,5 12", True), ("1,500 30", True), ("1.500 0.25", False), ("1500 30", False)],
)
def test_the_decimal_mark_is_not_guessed(folder, labels, is_open):
    rows = "".join(f"Wie viel {n}?;{label}\n" for n, label in enumerate(labels.split()))
    project = started(folder, "c.csv", f"Frage;Antwort\n{rows}")
    assert (not scorer_of(folder), 'decimal_mark = ","' in project.notes[-1]) == (is_open, is_open)


def transcripts(form, *columns):
    pairs = (("France?", "Paris"), ("Peru?", "Lima"))
    return [{name: form.format(*pair) for name in columns or ["text"]} for pair in pairs]


@pytest.mark.parametrize(
    "content",
    [
        "conversation_id,role,content\n1,user,France?\n2,user,Peru?\n1,assistant,Paris\n2,assistant,Lima\n",
        "Session,Turn,Sender,Message Text\n1,2,Bot,Paris\n1,1,Customer,France?\n2,1,Customer,Peru?\n2,2,Bot,Lima\n",
        "role,content\nuser,France?\nassistant,Paris\nuser,Peru?\nassistant,Lima\n",
        transcripts("### Human: {}\n### Assistant: {}"),
        transcripts("### Human: {}### Assistant: {}"),
        transcripts("\n\nHuman: {}\n\nAssistant: {}", "chosen", "rejected"),
        transcripts("### Instruction:\n{}\n\n### Response:\n{}"),
        transcripts("Q: {}\nA: {}"),
        transcripts("<s>[INST] {} [/INST] {} </s>"),
        transcripts("<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n{}<|im_end|>"),
    ],
)
def test_a_logged_reply_is_the_label_and_is_not_sent(folder, content):
    project = started(folder, "c.csv" if isinstance(content, str) else "c.jsonl", content)
    assert (project.first.messages, project.first.expected) == ([("user", "France?")], "Paris")
    assert folder.api.cases().cases == 2


@pytest.mark.parametrize(
    "rows",
    [
        [row | {"summary": "A question of geography"} for row in transcripts("Customer: {}\nAgent: {}", "dialogue")],
        [row | {"answer": "Oslo"} for row in transcripts("Q: {}\nA: {}\nQ: Norway?\nA:", "prompt")],
        [row | {"answer": "A"} for row in transcripts("Question: {}\nA: {}\nB: Oslo\nC: A city", "prompt")],
    ],
)
def test_turns_that_are_part_of_the_question_are_sent(folder, rows):
    [(_, text)] = started(folder, "c.jsonl", rows).first.messages
    assert "Paris" in text
