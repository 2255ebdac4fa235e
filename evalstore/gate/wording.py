"""Phrases that a gate's findings share with the renderers, and those that its first version had."""

from msgspec.structs import replace

from evalstore.analysis.scored import Coverage
from evalstore.gate.verdict import RuleResult
from evalstore.text import counted

_FIRST_WORDS = {
    "the gate has a rule to check": "there is something to check",
    "the result depends on ": "it turns on ",
    "], so it may be worse than the margin allows": "], that may be worse than the margin",
    "can settle a tie while the margin is 0": "can show that a difference of zero is above zero",
    "fix the scorer or the label": "mend the scorer or the label",
    "fix the rubric or the judge": "mend the rubric or the judge",
    "make the benchmark less noisy,": "steady the benchmark,",
}


def coverage_text(left_out: Coverage) -> str:
    parts = ((left_out.not_asked, "it was not asked"), (left_out.changed, "changed since it ran"))
    return " and ".join(f"{counted(count, 'case')} that {why}" for count, why in parts if count)


def in_first_words(result: RuleResult) -> RuleResult:
    """The result as version 1 of the gate put it, for the pins that it wrote."""

    def reworded(text: str) -> str:
        for now, then in _FIRST_WORDS.items():
            text = text.replace(now, then)
        return text

    settle = list(map(reworded, result.settle))
    return replace(result, rule=reworded(result.rule), finding=reworded(result.finding), settle=settle)
