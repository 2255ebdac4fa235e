"""What `verify` checked, and each fault with its remedy."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol

from evalstore.render.document import BLANK, Block, Labelled
from evalstore.render.gate import VERDICTS
from evalstore.text import counted, some

_CHECKED_NOUNS = {"objects": "object", "runs": "run", "scores": "score set", "reports": "report"}


class FaultLike(Protocol):
    @property
    def subject(self) -> str: ...
    @property
    def problem(self) -> str: ...
    @property
    def remedy(self) -> str: ...


class UncheckedLike(Protocol):
    @property
    def subject(self) -> str: ...
    @property
    def reason(self) -> str: ...


class RebuiltLike(Protocol):
    @property
    def subject(self) -> str: ...
    @property
    def verdict(self) -> str | None: ...
    @property
    def hash(self) -> str: ...
    @property
    def doubts(self) -> Sequence[str]: ...


class SignerLike(Protocol):
    @property
    def subject(self) -> str: ...
    @property
    def signer(self) -> str: ...


class VerificationLike(Protocol):
    """What is read of a `Verification`, which a later package defines."""

    @property
    def ok(self) -> bool: ...
    @property
    def checked(self) -> Mapping[str, int]: ...
    @property
    def faults(self) -> Sequence[FaultLike]: ...
    @property
    def not_checked(self) -> Sequence[UncheckedLike]: ...
    @property
    def reports(self) -> Sequence[RebuiltLike]: ...
    @property
    def signers(self) -> Sequence[SignerLike]: ...


def describe_verification(verification: VerificationLike) -> Iterator[Block]:
    if len(verification.faults) > 1:
        subjects = list(dict.fromkeys(fault.subject for fault in verification.faults))
        yield f"{counted(len(verification.faults), 'fault')}, in {some(subjects)}"
        yield BLANK
    for fault in verification.faults:
        yield Labelled("fault", fault.subject)
        yield Labelled("", fault.problem)
        yield Labelled("  to do", fault.remedy)
        yield BLANK
    for skipped in verification.not_checked:
        yield f"not checked: {skipped.subject}: {skipped.reason}"
    signed = {signer.subject for signer in verification.signers}
    for report in verification.reports:
        unsigned = "" if report.subject in signed else " (not signed by a key that you trust)"
        finding = VERDICTS[report.verdict] if report.verdict else "a comparison"
        yield Labelled("report", f"{report.subject}: {finding}{unsigned}", margin=8)
        for line in (report.hash, *report.doubts):
            yield Labelled("", line, margin=8)
    for signer in verification.signers:
        yield f"signed: {signer.subject}, by {signer.signer}"
    verdict = "ok" if verification.ok else counted(len(verification.faults), "fault")
    counts = [counted(verification.checked[key], noun) for key, noun in _CHECKED_NOUNS.items()]
    if decisions := verification.checked.get("decisions"):
        counts.append(counted(decisions, "decision"))
    yield f"{verdict}: checked {', '.join(counts)}"
