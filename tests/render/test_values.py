import json
import random
from types import SimpleNamespace

import pytest

from browsing import MARKUP, PIXEL
from evalstore.analysis.text_diff import differing_excerpts, fine_diff, word_diff
from evalstore.render.html import templates
from evalstore.render.values.differences import compared_transcripts, compared_values, differ
from evalstore.render.values.layout import parts_of
from evalstore.render.values.parts import walk
from evalstore.render.values.plain import parting_text, plain_text, value_text
from evalstore.render.values.shortening import shortened
from evalstore.render.values.traces import transcript_parts
from evalstore.render.values.trials import compared_trials

MACROS = templates().get_template("values.html").module
CALL, RESULT = "calls find (c1): order: 7", "result (c1): shipped"
IMAGE = "[image: image/png, 70 bytes]"


def marked(parts):
    return [text for part in walk(parts) for kind, text in part.stretches if kind in ("added", "removed")]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        # OpenAI's chats
        ([{"role": "user", "content": "a"}, {"role": "assistant", "content": "b\nc"}], "user: a\nassistant:\n  b\n  c"),
        (
            {
                "role": "assistant",
                "content": None,
                "refusal": None,
                "tool_calls": [
                    {"id": "c1", "type": "function", "function": {"name": "find", "arguments": '{"order":7}'}}
                ],
            },
            f"assistant: {CALL}",
        ),
        ({"role": "tool", "tool_call_id": "c1", "content": "shipped"}, RESULT),
        ({"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PIXEL}"}}, IMAGE),
        ({"type": "input_audio", "input_audio": {"data": "AAAA", "format": "wav"}}, "[file: wav, 3 bytes]"),
        # The Responses API
        ({"type": "function_call", "id": "f", "call_id": "c1", "name": "find", "arguments": '{"order":7}'}, CALL),
        ({"type": "function_call_output", "call_id": "c1", "output": "shipped", "status": "completed"}, RESULT),
        ({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "a"}]}, "assistant: a"),
        ({"type": "reasoning", "id": "r", "summary": [{"type": "summary_text", "text": "a"}]}, "reasoning: a"),
        ({"type": "input_image", "image_url": f"data:image/png;base64,{PIXEL}"}, IMAGE),
        # Anthropic's
        ({"type": "tool_use", "id": "c1", "name": "find", "input": {"order": 7}}, CALL),
        ({"type": "tool_result", "tool_use_id": "c1", "content": "no", "is_error": True}, "result (failed, c1): no"),
        ({"type": "thinking", "thinking": "a", "signature": "xyz"}, "reasoning: a"),
        ({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PIXEL}}, IMAGE),
        # LangChain's
        (
            {
                "type": "ai",
                "content": "",
                "tool_calls": [{"name": "find", "args": {"order": 7}, "id": "c1"}],
                "id": "r",
            },
            f"assistant: {CALL}",
        ),
        ({"type": "human", "data": {"content": "a", "additional_kwargs": {}}}, "user: a"),
        ({"lc": 1, "type": "constructor", "id": ["messages", "HumanMessage"], "kwargs": {"content": "a"}}, "user: a"),
        ({"type": "image", "base64": PIXEL, "mime_type": "image/png"}, IMAGE),
        ([{"page_content": "a", "metadata": {"page": 2}}], "document:\n  a\n  metadata: page: 2"),
        # No key is lost, and no type.
        ({"role": "admin", "content": "a", "status": "denied"}, "admin:\n  a\n  status: denied"),
        ([{"id": 1, "text": "milk", "index": 4}], "document 1:\n  milk\n  index: 4"),
        ({"a": "3", "b": 3, "c": [1, None], "d": ["x"]}, 'a: "3"\nb: 3\nc: [1, null]\nd: - x'),
        ('{"code": "if a:\\n    b", "n": 1.50}', "code:\n  if a:\n      b\nn: 1.50"),
        ('{"a": 1, "a": 2}', '{"a": 1, "a": 2}'),
    ],
)
def test_each_vendors_form_is_read(value, text):
    assert plain_text(parts_of(value)) == text


def test_code_has_its_own_part():
    parts = parts_of("Try:\n````md\n```\na\n```\n````\nOr:\n```python\nb = 1")
    assert [(part.kind, part.label, part.text) for part in parts] == [
        ("text", "", "Try:"),
        ("code", "md", "```\na\n```"),
        ("text", "", "Or:"),
        ("code", "python", "b = 1"),
    ]


def test_a_terminal_keeps_texts_and_short_json_as_they_are():
    assert [value_text(each) for each in ('{"a": 1}', {"a": [1]}, {"a": "b\nc"})] == [
        '{"a": 1}',
        '{"a":[1]}',
        "a:\n  b\n  c",
    ]


def test_users_text_stays_text_and_nothing_is_fetched():
    far = "http://example.invalid/a.png"
    values = [
        {
            MARKUP: MARKUP,
            "role": MARKUP,
            "content": [{"type": "tool_use", "id": MARKUP, "name": MARKUP, "input": MARKUP}],
        },
        {"type": "image", "source": {"type": "base64", "media_type": MARKUP, "data": MARKUP}},
        [{"type": "image_url", "image_url": {"url": far}}, {"type": "image", "source": {"type": "url", "url": far}}],
        f"![a]({far})\n```\n{MARKUP}\n```",
        "data:text/html;base64,AAAA",
    ]
    events = [
        {"type": "span", "name": MARKUP, "kind": MARKUP, "start": MARKUP, "documents": [{"id": MARKUP, "text": far}]}
    ]
    page = "".join(map(str, [*map(MACROS.value, values), MACROS.transcript(events)]))
    assert far in page and not any(tag in page for tag in ("<img", "<script", "<a "))


@pytest.mark.parametrize(
    ("before", "after", "removed", "added"),
    [
        ("返品は七日以内です。", "返品は十日以内です。", ["七"], ["十"]),
        ("It costs $1,250.50.", "It costs $1,250.05.", ["1,250.50"], ["1,250.05"]),
        ("a b " * 9000 + "x" + " a b" * 9000, "a b " * 9000 + "y" + " a b" * 9000, ["x"], ["y"]),
        ("x" + " a b" * 9000 + " z", "y" + " a b" * 9000 + " w", ["x", "z"], ["y", "w"]),
        ({"a": 1, "b": "two words"}, {"b": "two birds", "a": 1}, ["words"], ["birds"]),
        ({"n": 3}, {"n": "3"}, [], ['"', '"']),
        ('{"a":1}', '{"a": 1}', ["1"], ["1"]),
        ([{"n": n} for n in range(4000)], [{"n": n if n != 3990 else "x"} for n in range(4000)], ["3990"], ['"x"']),
    ],
    ids=range(8),
)
def test_only_the_change_is_marked(before, after, removed, added):
    old, new = (marked(shortened(side, 2000)) for side in compared_values(before, after))
    assert [[text.strip() for text in side] for side in (old, new)] == [removed, added]


def test_a_diff_gives_both_texts_back():
    rng = random.Random(1)
    for size in (0, 3, 30, 300, 1500) * 4:
        old = rng.choices(["a", "b ", " ", "。", "日", "\n", "1.5", "."], k=size)
        new = [rng.choice(["", "c", word * 2]) if rng.random() < 0.03 else word for word in [*old, "b"]]
        for diff in (fine_diff, word_diff):
            spans = diff("".join(old), "".join(new))
            assert "".join(span.text for span in spans if span.kind != "added") == "".join(old)
            assert "".join(span.text for span in spans if span.kind != "removed") == "".join(new)


def test_a_turn_that_is_added_leaves_the_others_alone():
    chat = [{"role": ("user", "assistant")[n % 2], "content": f"turn {n}"} for n in range(30)]
    old, new = compared_values(chat, [*chat[:20], {"role": "system", "content": "new"}, *chat[20:]])
    assert not any(part.change for part in old)
    shown = [(part.label, part.change) for part in shortened(new) if part.kind == "fold" or part.change]
    assert shown == [("18 unchanged", None), ("system", "added"), ("8 unchanged", None)]


def test_excerpts_hold_the_difference():
    start, end = "Thank you for writing to us. " * 9, " We hope that this helps." * 9
    assert differing_excerpts(f"{start}Yes.{end}", f"{start}No.{end}", 60) == (
        "… writing to us. Yes. We hope that …",
        "… writing to us. No. We hope that …",
    )


def test_excerpts_keep_words_whole():
    text = "Thank you for writing to us about the order that you placed on Monday morning"
    assert differing_excerpts(text, text, 36)[0] == "Thank you for … Monday morning"


@pytest.mark.parametrize(
    ("after", "shown"),
    [("a b\n", r"a b\n"), ("a  b", "a ␣b"), ("a\u00a0b", r"a\xa0b"), ("a b\u200b", r"a b\u200b")],
)
def test_a_difference_that_cannot_be_seen_is_spelled_out(after, shown):
    old, new = differing_excerpts("a b", after, 60)
    assert new == shown and old.replace("␣", " ") == "a b"
    trials = (SimpleNamespace(output=each, error=None, events=None) for each in ("a b", after))
    assert compared_trials(*trials).remark == "The outputs differ only in spacing or invisible characters."


def trace(found, seconds=1.0, call="c1"):
    return [
        {"type": "span", "span": call, "name": "answer", "kind": "chain", "output": found, "seconds": 2 * seconds},
        {"type": "tool_call", "parent": call, "call": call, "name": "clock", "timestamp": seconds},
        {"type": "span", "parent": call, "name": "search", "documents": [{"id": found, "text": "t", "score": seconds}]},
        {"type": "model_call", "parent": call, "model": "m", "output": found, "cost": 0.25 * seconds, "seconds": 0.02},
        {"type": "model_call", "parent": call, "model": "m", "output": "ok"},
    ]


def test_a_trace_is_a_tree_with_times_and_costs():
    assert plain_text(transcript_parts(trace("d1"))).split("\n") == [
        "answer (chain, 2.00 s, at least $0.250)",
        "  calls clock (c1):",
        "  search",
        "    documents: document d1 (score 1): t",
        "  model (m, 20 ms, $0.250)",
        "    output: d1",
        "  model (m)",
        "    output: ok",
        "  output: d1",
    ]


def test_two_trials_part_at_the_first_step_that_differs():
    assert not differ(compared_transcripts(trace("d1"), trace("d1", 3.0, "c2")))
    assert parting_text(compared_transcripts(trace("d1"), trace("d2", 3.0, "c2"))).split("\n") == [
        "in answer > search > documents",
        "- document d1: t",
        "+ document d2: t",
    ]
    said = [{"type": "message", "role": "user", "text": text} for text in "ab"]
    assert parting_text(compared_transcripts(said, said[:1])) == "- user: b\n+ It has no more here."


@pytest.mark.slow
def test_huge_deep_and_circular_values_give_a_small_page():
    deep = "end"
    for _ in range(95):
        deep = {"role": "user", "content": [deep]} if len(str(deep)) % 2 else json.loads(json.dumps({"a": deep}))
    chain = [{"type": "span", "span": n, "parent": (n - 1) % 300, "name": "step"} for n in range(300)]
    pages = [*map(MACROS.value, (deep, "x" * 3_000_000, [["a"]] * 30_000, "[" * 9000)), MACROS.transcript(chain)]
    assert max(map(len, pages)) < 900_000 and "2,600,000 characters left out" in pages[1] and "end" in pages[0]
