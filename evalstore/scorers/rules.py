import re
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

from evalstore.cases.conditions import ASSERTIONS, CASE_RULE_FIELDS, PATTERN_RULES, RULE_FIELDS, matching
from evalstore.runs.record import Run
from evalstore.scorers.assertions import failed_assertions
from evalstore.scorers.batches import Answers, TrialBatch
from evalstore.scorers.checks import NO_MATCH
from evalstore.scorers.comparing import compile_pattern, is_blank, phrase_text, without_emphasis
from evalstore.scorers.context import ScorerContext
from evalstore.scorers.measures import APPLIES, GUARDS, Values
from evalstore.scorers.own_answer import reply_for
from evalstore.scorers.own_parts import may_have_turns, own_fields, own_reply, without_history
from evalstore.scorers.protocol import Checker
from evalstore.scorers.rule_scorer import RuleChecker, RuleScorer
from evalstore.scorers.steps import replies_in
from evalstore.systems.transcripts.chats import split_chat
from evalstore.text import as_text, quoted, some
from evalstore_objects import Columns


class _Said(NamedTuple):
    """What the assistant said in each turn of a chat, and the part of the output that is no chat, or NO_MATCH."""

    turns: list[Any]
    output: Any


class Rules(RuleScorer, frozen=True, kw_only=True):
    """The answer keeps every rule: those here, and those in the case's fields of the same names.

    Phrases match in any spacing and with either kind of quotes. It does not apply to a case that has no rule.

    In a chat, no turn of the assistant's may have what is forbidden, and one must have what is required.
    """

    must_include: list[str] = []  # noqa: RUF012 (msgspec copies it)
    must_never: list[str] = []  # noqa: RUF012
    must_match: list[str] = []  # noqa: RUF012
    must_never_match: list[str] = []  # noqa: RUF012
    ignore_case: bool = True

    run_columns: ClassVar[tuple[str, ...]] = ("output", "events")
    reads_whole_output: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if any(is_blank(rule) for name in RULE_FIELDS for rule in getattr(self, name)):
            raise ValueError("an empty rule would match every output")
        if self.lower_is_better:
            raise ValueError("a scorer of rules cannot have lower_is_better")
        for pattern in (*self.must_match, *self.must_never_match):
            compile_pattern(pattern, "pattern")

    def case_fields(self) -> list[str]:
        return [*super().case_fields(), *CASE_RULE_FIELDS]

    def lacks_label(self, label: Any) -> bool:
        return False

    def labels(self, cases: Columns) -> list[Any]:
        """Each case's own rules."""
        own = [name for name in CASE_RULE_FIELDS if name in cases]
        return [{name: cases[name][row] for name in own if cases[name][row]} for row in range(len(cases["id"]))]

    def scope(self, cases: Columns) -> list[bool] | None:
        """`when` narrows the rules that are given here. A case's own rules hold wherever there are none of those."""
        if any(getattr(self, name) for name in RULE_FIELDS):
            return matching(self.when, cases) if self.when else None
        return [
            bool(own) and flag for own, flag in zip(self.labels(cases), matching(self.when or {}, cases), strict=True)
        ]

    @property
    def may_block(self) -> bool:
        return self.forbids({})

    @property
    def checks_case_rules(self) -> bool:
        return not self.when

    def checker(self, name: str, context: ScorerContext, run: Run) -> Checker:
        return _RulesChecker(name, self, context)

    def outputs_in(self, batch: TrialBatch) -> list[Any]:
        return self.outputs(batch.trials if self.is_custom else without_history(batch))

    def outputs(self, trials: Columns) -> list[Any]:
        # A subclass's `grade` is given the answer itself.
        if self.is_custom or not any(trials["events"]):
            return trials["output"]
        return [
            _Said(turns, output) if events and (turns := replies_in(events)) and turns != [output] else output
            for output, events in zip(trials["output"], trials["events"], strict=True)
        ]

    def answers(self, outputs: Sequence[Any], labels: Sequence[Any] | None = None) -> Sequence[Any]:
        if self.is_custom or not any(map(may_have_turns, outputs)):
            return super().answers(outputs, labels)
        return list(map(self._answer, outputs))

    def _answer(self, output: Any) -> Any:
        """`field` and `extract` apply to each turn, as they do to the output."""
        turns, output = output if type(output) is _Said else ([], output)
        if self.field is None and (chat := split_chat(output)):
            own, output = replies_in(chat[0]), chat[1] or NO_MATCH
        else:
            own, chat = [], None
        parts = list(super().answers([*turns, *(each for each in own if each not in turns)]))
        part = output if output is NO_MATCH else super().answers([output])[0]
        if self.field is not None and (chat := split_chat(part)):
            parts, part = [*parts, *replies_in(chat[0])], chat[1] or NO_MATCH
        if (self.extract or not chat) and all(each is NO_MATCH for each in parts):
            return part
        return _Said(parts, part)

    def blocking_evidence(self, output: Any, label: Any) -> str:
        return "; ".join(self.broken(self.answers([output])[0], label))

    def forbids(self, label: Any) -> bool:
        return any(self._rules(name, label) for name in ("must_never", "must_never_match"))

    def grade(self, answer: Any, label: Any) -> bool:
        return not any(self.broken(answer, label)) and not any(self._unmet(answer, label))

    def evidence(self, answer: Any, label: Any) -> str:
        return "; ".join([*self.broken(answer, label), *self._unmet(answer, label)]) or "keeps every rule"

    def broken(self, answer: Any, label: Any) -> Iterator[str]:
        """The must-never rules."""
        for name in ("must_never", "must_never_match"):
            for rule, found, turns in self._search(name, answer, label):
                if found is not None:
                    said = f"says {quoted(found)}"
                    if turns:
                        said += f" in the assistant's turn{'s' if len(turns) > 1 else ''} {some(turns)}"
                    yield f"{said}, which matches {rule}" if name in PATTERN_RULES else said

    def _unmet(self, answer: Any, label: Any) -> Iterator[str]:
        # What is forbidden must be nowhere in the output, but what is required must be in the system's own words.
        said = answer if self.field else _own_words(answer)
        for name in ("must_include", "must_match"):
            for rule, found, _ in self._search(name, said, label):
                if found is None:
                    yield f"has no match for {rule}" if name in PATTERN_RULES else f"lacks {quoted(rule)}"
        yield from failed_assertions(_last_reply(answer), label.get(ASSERTIONS, []))

    def _rules(self, name: str, label: Any) -> list[str]:
        return [*getattr(self, name), *label.get(name, ())]

    def _search(self, name: str, answer: Any, label: Any) -> Iterator[tuple[str, str | None, Sequence[str]]]:
        """Each rule, the first text that it matches, and the numbers of the turns that have one."""
        if not (rules := self._rules(name, label)):
            return
        if type(answer) is not _Said:
            yield from ((rule, found, ()) for rule, found in self._matches(name, rules, answer))
            return
        parts = {str(turn): part for turn, part in enumerate(answer.turns, 1)} | {"": answer.output}
        matches = {turn: dict(self._matches(name, rules, part)) for turn, part in parts.items() if part is not NO_MATCH}
        for rule in rules:
            found = {turn: each[rule] for turn, each in matches.items() if each[rule] is not None}
            yield rule, next(iter(found.values()), None), list(filter(None, found))

    def _matches(self, name: str, rules: list[str], answer: Any) -> Iterator[tuple[str, str | None]]:
        text = plain = None
        for rule in rules:
            text = "\n".join(_texts(answer)) if text is None else text
            reply = reply_for(rule, text) if type(answer) is str else text
            if name in PATTERN_RULES:
                found = re.search(rule, reply, re.IGNORECASE if self.ignore_case else 0)
                yield rule, found[0] if found else None
                continue
            if plain is None or plain[0] != reply:
                written = phrase_text(reply, self.ignore_case)
                plain = reply, written, without_emphasis(written)
            phrase = phrase_text(rule, self.ignore_case)
            yield rule, rule if phrase in plain[1] or phrase in plain[2] else None


class _RulesChecker(RuleChecker):
    """Also keeps which cases have a must-never rule, and which trials broke one."""

    scorer: Rules

    def add_details(self, answers: Answers, labels: list[Any], values: Values) -> None:
        trials = zip(answers.trials, values, answers.parts, answers.for_each(labels), strict=True)
        for trial, value, answer, label in trials:
            if not value and answer is not NO_MATCH and any(self.scorer.broken(answer, label)):
                self.measure.broken.append(trial)
        if in_failed := list(self._broken_before_failing(answers, labels)):
            self.measure.broken.extend(in_failed)
            self.measure.broken.sort()

    def _broken_before_failing(self, answers: Answers, labels: list[Any]) -> Iterator[int]:
        """What was said in a conversation stays said, though a later turn fails."""
        batch, scorer = answers.batch, self.scorer
        if scorer.is_custom or all(batch.wanted):
            return
        failed = [at for at, error in enumerate(batch.trials["error"]) if error and batch.trials["events"][at]]
        outputs = scorer.outputs_in(batch) if failed else []
        for at in failed:
            row = at // batch.repeats
            if type(outputs[at]) is _Said and (answers.scope is None or answers.scope[row]):
                [answer] = scorer.answers([outputs[at]._replace(output=NO_MATCH)])
                if answer is not NO_MATCH and any(scorer.broken(answer, labels[row])):
                    yield batch.first_trial + at

    def scope_letters(self, answers: Answers) -> str:
        cases = zip(super().scope_letters(answers), self.scorer.labels(answers.batch.cases), strict=True)
        return "".join(GUARDS if letter == APPLIES and self.scorer.forbids(own) else letter for letter, own in cases)


def _own_words(answer: Any) -> Any:
    if type(answer) is not _Said:
        return own_reply(answer)
    return answer._replace(output=own_fields(answer.output)) if type(answer.output) is dict else answer


def _last_reply(answer: Any) -> Any:
    if type(answer) is not _Said:
        return answer
    return next((each for each in (answer.output, *reversed(answer.turns)) if each is not NO_MATCH), "")


def _texts(value: Any) -> Iterator[str]:
    """A structured answer is read as its texts too, so that JSON's escapes hide no phrase."""
    yield as_text(value)
    waiting = [] if isinstance(value, str) else [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, str):
            yield item
        elif isinstance(item, list | dict):
            waiting += item.values() if isinstance(item, dict) else item
