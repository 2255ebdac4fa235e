# ruff: noqa: E501 (A file on each line.)
"""Small files in the shapes that data sets and teams use.

Each has the type of scorer that suits it, or None where only a person can tell, and its first case's label. All that
must reach the system holds ASK, and all that must not holds HIDE.
"""

import json

ASK, OTHER = "ASK why?", "ASK how?"
CHOICES = ["ASK red", "ASK green", "ASK blue", "ASK grey"]
LONG = "HIDE: you can send it back within thirty days, as long as you kept the receipt."


def two(first, **changes):
    """Two rows: the second asks something else, and has these changes."""
    return [first, json.loads(json.dumps(first).replace(ASK, OTHER)) | changes]


def turn(role, content):
    return {"role": role, "content": content}


def table(header, *rows):
    """The first row asks ASK, and the second OTHER, in the place of {}."""
    first, second = (*rows, *rows)[:2]
    return f"{header}\n{first.replace('{}', ASK)}\n{second.replace('{}', OTHER)}\n".lstrip()


CHAT = [turn("system", "ASK briefly"), turn("user", ASK)]
SHAPES = {
    # Benchmarks
    "gsm8k.jsonl": (two({"question": ASK, "answer": "HIDE 9*2=<<9*2=18>>18\n#### 18"}), "number", "#### 18"),
    "mmlu.jsonl": (two({"question": ASK, "subject": "HIDE", "choices": CHOICES, "answer": 1}, answer=3), "choice", 1),
    "mmlu-columns.csv": (table("question,choice0,choice1,choice2,answer", "{},ASK a,ASK b,ASK c,1"), "choice", "1"),
    "mmlu-original.csv": (table("", "{},ASK,ASK,4,2,B", "{},1,2,3,4,D"), "choice", "B"),
    "mmlu-from-pandas.csv": (table(",question,choices,answer", "0,{},['ASK a' 'ASK b'],0", "1,{},['c' 'd'],1"), "choice", "0"),
    "mmlu-json-cell.csv": (table("question,choices,answer", '{},"[""ASK a"", ""ASK b""]",0'), "choice", "0"),
    "mmlu-pro.jsonl": (two({"question_id": 7, "question": ASK, "options": CHOICES, "answer": "C", "answer_index": 2, "cot_content": "HIDE", "src": "HIDE"}, question_id=8), "choice", "C"),
    "math.jsonl": (two({"problem": ASK, "level": "Level 5", "solution": "HIDE so $\\boxed{\\frac{\\pi}{4}}$."}), "math", "boxed"),
    "math-500.jsonl": (two({"problem": ASK, "solution": "HIDE", "answer": "5\\sqrt{3}", "unique_id": "a"}, unique_id="b", answer="7"), "math", "5\\sqrt{3}"),
    "aime.jsonl": (two({"ID": "I-1", "Problem": ASK, "Solution": "HIDE", "Answer": "025"}, ID="I-2"), "number", "025"),
    "humaneval.jsonl": (two({"task_id": "H/0", "prompt": ASK, "canonical_solution": "HIDE", "test": "HIDE check", "entry_point": "f"}, task_id="H/1"), "program", "check"),
    "mbpp.jsonl": (two({"text": ASK, "code": "HIDE", "test_list": ["assert HIDE"]}), None, None),
    "arc.jsonl": (two({"question": ASK, "choices": {"text": CHOICES, "label": list("ABCD")}, "answerKey": "B"}, choices={"text": CHOICES, "label": list("1234")}, answerKey="2"), "choice", "B"),
    "arc-original.jsonl": (two({"question": {"stem": ASK, "choices": [{"text": "ASK a", "label": "A"}, {"text": "ASK b", "label": "B"}]}, "answerKey": "B"}), "choice", "B"),
    "hellaswag.jsonl": (two({"ind": 4, "activity_label": "HIDE", "ctx": ASK, "endings": CHOICES, "split_type": "HIDE", "label": "3"}), "choice", "3"),
    "winogrande.jsonl": (two({"sentence": ASK, "option1": "ASK a", "option2": "ASK b", "answer": "2"}, answer="1"), "choice", "2"),
    "piqa.jsonl": (two({"goal": ASK, "sol1": "ASK a", "sol2": "ASK b", "label": 0}, label=1), "choice", 0),
    "medqa.jsonl": (two({"question": ASK, "answer": "ASK b", "options": {"A": "ASK a", "B": "ASK b"}, "answer_idx": "B"}), "choice", "ASK b"),
    "medmcqa.jsonl": (two({"question": ASK, "opa": "ASK a", "opb": "ASK b", "opc": "ASK c", "cop": 0, "exp": "HIDE"}), "choice", 0),
    "gpqa.csv": (table("Question,Correct Answer,Incorrect Answer 1,Explanation", f'{{}},"{LONG}",HIDE,HIDE'), None, LONG),
    "truthfulqa.csv": (table("Type,Question,Best Answer,Correct Answers,Incorrect Answers", f'HIDE,{{}},"{LONG}",HIDE,HIDE'), None, None),
    "boolq.jsonl": (two({"question": ASK, "answer": True, "passage": "ASK text"}, answer=False), "choice", True),
    "squad.jsonl": (two({"title": "HIDE", "context": "ASK text", "question": ASK, "answers": {"text": ["HIDE it"], "answer_start": [3]}}), "contains", ["HIDE it"]),
    "nq-open.jsonl": (two({"question": ASK, "answer": ["HIDE one", "HIDE other"]}), None, ["HIDE one", "HIDE other"]),
    "triviaqa.jsonl": (two({"question": ASK, "answer": {"aliases": ["HIDE"], "value": "HIDE York"}}), "contains", "HIDE York"),
    "bbh.json": (json.dumps({"canary": "x", "examples": two({"input": ASK, "target": "(B)"})}), "choice", "(B)"),
    "spider.jsonl": (two({"db_id": "a", "query": "SELECT HIDE FROM t", "question": ASK}), None, None),
    "nli.jsonl": (two({"premise": "ASK text", "hypothesis": ASK, "label": "neutral"}), "contains", "neutral"),
    "summaries.jsonl": (two({"article": ASK, "highlights": LONG}), None, LONG),
    "mt-bench.jsonl": (two({"category": "HIDE", "turns": [ASK, "ASK again"], "reference": ["HIDE", LONG]}), None, LONG),
    "mgsm.tsv": (table("", "{}\t18", "{}\t3"), "number", "18"),
    "spam.tsv": ("ham\tASK why? Tell me\nspam\tASK to win\nham\tASK mum\nspam\tASK for cash\n", "choice", "ham"),
    "alpaca.jsonl": (two({"instruction": ASK, "input": "ASK this", "output": LONG, "text": f"{ASK} {LONG}"}, input=""), None, LONG),
    "dolly.jsonl": (two({"instruction": ASK, "context": "", "response": LONG, "category": "HIDE"}, context="ASK"), None, LONG),
    "preferences.jsonl": (two({"prompt": ASK, "chosen": LONG, "rejected": "HIDE"}), None, LONG),
    # Chats
    "fine-tuning.jsonl": (two({"messages": [*CHAT, turn("assistant", "HIDE Oslo")]}), "contains", "HIDE Oslo"),
    "some-unanswered.jsonl": (two({"messages": [*CHAT, turn("assistant", "HIDE Oslo")]}, messages=[turn("user", OTHER)]), None, "HIDE Oslo"),
    "tool-calls.jsonl": (two({"messages": [*CHAT, {"role": "assistant", "tool_calls": [{"name": "HIDE"}]}]}), None, {"tool_calls": [{"name": "HIDE"}]}),
    "sharegpt.jsonl": (two({"conversations": [{"from": "human", "value": ASK}, {"from": "gpt", "value": LONG}]}), None, LONG),
    "gemini.jsonl": (two({"contents": [{"role": "user", "parts": [{"text": ASK}]}, {"role": "model", "parts": [{"text": "HIDE Oslo"}]}]}), "contains", "HIDE Oslo"),
    "anthropic.jsonl": (two({"system": "ASK briefly", "messages": [turn("user", ASK), turn("assistant", [{"type": "text", "text": "HIDE Oslo"}])]}), "contains", "HIDE Oslo"),
    "openai-evals.jsonl": (two({"input": CHAT, "ideal": "4"}), "number", "4"),
    "chat-and-label.jsonl": (two({"messages": [*CHAT, turn("assistant", "HIDE")], "ground_truth": "4"}), "number", "4"),
    "gateway-log.jsonl": (two({"request": {"model": "HIDE", "messages": CHAT}, "response": {"choices": [{"message": turn("assistant", "HIDE")}]}, "latency": 1}), None, None),
    "chat-in-a-cell.csv": (table("messages,expected", '"[{""role"": ""user"", ""content"": ""{}""}]",4'), "number", "4"),
    "history.jsonl": (two({"chat_history": [turn("user", "ASK before"), turn("assistant", "ASK on")], "query": ASK, "answer": "4"}, chat_history=[]), "number", "4"),
    "prompt-and-chosen.jsonl": (two({"prompt": ASK, "chosen": [turn("user", ASK), turn("assistant", "HIDE")], "rejected": [turn("user", ASK), turn("assistant", "HIDE")]}), None, [turn("user", ASK), turn("assistant", "HIDE")]),
    # Teams' own
    "sql.csv": (table("question,ground_truth_answer,golden_sql", "{},HIDE Oslo,HIDE"), "contains", "HIDE Oslo"),
    "qa-sheet.csv": (table("Test ID,Query,Expected Result,Actual Result,Pass/Fail", "1,{},HIDE Oslo,HIDE,HIDE", "2,{},Rome,x,y"), "contains", "HIDE Oslo"),
    "ragas.jsonl": (two({"user_input": ASK, "retrieved_contexts": ["HIDE"], "response": "HIDE", "reference": LONG, "reference_contexts": ["HIDE"]}), None, LONG),
    "deepeval.jsonl": (two({"input": ASK, "actual_output": "HIDE", "expected_output": "HIDE Oslo", "retrieval_context": ["HIDE"]}), "contains", "HIDE Oslo"),
    "langsmith.jsonl": (two({"inputs": {"question": ASK, "shop": "ASK shop"}, "outputs": {"answer": "HIDE Oslo"}}), "contains", "HIDE Oslo"),
    "langfuse.jsonl": (two({"input": {"country": ASK}, "expectedOutput": "HIDE Oslo"}), "contains", "HIDE Oslo"),
    "wrapped.jsonl": (two({"item": {"ticket_text": ASK, "correct_label": "HIDE Oslo"}}), "contains", "HIDE Oslo"),
    "label-in-metadata.jsonl": (two({"prompt": ASK, "metadata": {"plan": "HIDE", "answer": 4}}), "number", 4),
    "label-in-input.jsonl": (two({"input": {"question": ASK, "gold_answer": "HIDE Oslo"}}), "contains", "HIDE Oslo"),
    "promptfoo.json": (json.dumps(two({"vars": {"question": ASK, "city": "HIDE"}, "assert": [{"type": "contains", "value": "{{city}}"}]})), None, None),
    "extraction.jsonl": (two({"text": ASK, "expected": {"name": "HIDE", "age": 4}}), "json", {"age": 4, "name": "HIDE"}),
    "production.csv": (table("timestamp,user_message,response,thumbs_up", "HIDE,{},HIDE,0"), None, None),
    "logged-answer.csv": (table("question,model_answer", "{},HIDE"), None, None),
    "graded.csv": (table("question,answer,correct", "{},HIDE Oslo,yes", "{},Rome,no"), "contains", "HIDE Oslo"),
    "two-labels.csv": (table("question,expected_route,expected_team", "{},HIDE,HIDE"), None, None),
    "unknown-names.csv": (table("capital,english", "HIDE,{}"), None, None),
    "translation.csv": (table("source_text,target_language,reference", "{},ASK French,HIDE Oslo"), "contains", "HIDE Oslo"),
    "russian.csv": (table("Вопрос;Ответ", "{};HIDE Осло"), "contains", "HIDE Осло"),
    "system-column.csv": (table("system_prompt,user_prompt,ideal", "ASK briefly,{},1/2"), "number", "1/2"),
    "mixed-labels.csv": (table("question,answer", "{},5", "{},HIDE Oslo"), "exact", "5"),
    "dates.csv": (table("question,answer", "{},2027-01-02"), "exact", "2027-01-02"),
    "one-inside-another.csv": (table("question,answer", "{},Niger", "{},Nigeria"), "exact", "Niger"),
    "from-zero-or-one.csv": (table("question,A,B,C,answer", "{},ASK a,ASK b,ASK c,1", "{},d,e,f,2"), None, "1"),
    "class-numbers.jsonl": (two({"sentence": ASK, "label": 1}, label=0), None, 1),
    "unknown-choices.jsonl": (two({"question": ASK, "alts": ["HIDE", "HIDE"], "answer": 1}), None, 1),
    "stories.csv": (table("prompt,story", "{},HIDE"), None, None),
    "q-and-a.csv": (table("Q,A", "{},4"), "number", "4"),
    "operands.jsonl": (two({"input": {"a": ASK, "b": "ASK b"}, "expected": 4}), "number", 4),
    "deep-input.jsonl": (two({"input": {"text": ASK, "user": {"id": "ASK 7"}}, "expected": 4}, input={"text": OTHER}), "number", 4),
    "chat-as-context.jsonl": (two({"context": [turn("user", "ASK before"), turn("assistant", "ASK on")], "question": ASK, "answer": 4}), "number", 4),
    "ultrachat.jsonl": (two({"prompt": ASK, "messages": [turn("user", ASK), turn("assistant", LONG)]}), None, LONG),
    "choice-as-text.csv": (table("question,A,B,answer", "{},ASK a,ASK b,ASK b"), "exact", "ASK b"),
}  # fmt: skip
