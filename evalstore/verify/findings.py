"""What a verification found."""

from msgspec import Struct


class Fault(Struct, frozen=True):
    subject: str
    problem: str
    remedy: str


class Unchecked(Struct, frozen=True):
    subject: str
    reason: str


class Signer(Struct, frozen=True):
    subject: str
    signer: str


class Rebuilt(Struct, frozen=True):
    """A pin or a report file, and what its inputs give. One on three or more runs has no verdict."""

    subject: str
    hash: str
    verdict: str | None
    doubts: list[str]


class Verification(Struct, frozen=True, kw_only=True):
    ok: bool
    faults: list[Fault]
    not_checked: list[Unchecked]
    signers: list[Signer]
    reports: list[Rebuilt]
    # How many objects, runs, stored scores and reports were looked at.
    checked: dict[str, int]


class Findings:
    def __init__(self) -> None:
        self._checked: dict[str, set[str]] = {kind: set() for kind in ("objects", "runs", "scores", "reports")}
        self.signers: list[Signer] = []
        self.reports: list[Rebuilt] = []
        self._faults: dict[Fault, None] = {}
        self._unchecked: dict[Unchecked, None] = {}

    def count(self, kind: str, *names: str) -> None:
        """What is reached twice, as from a bundle and from its report, counts once."""
        self._checked.setdefault(kind, set()).update(names)

    def fault(self, subject: str, problem: str, remedy: str) -> None:
        self._faults[Fault(subject, problem, remedy)] = None

    def skip(self, subject: str, reason: str) -> None:
        self._unchecked[Unchecked(subject, reason)] = None

    def add(self, other: "Findings") -> None:
        for kind, names in other._checked.items():
            self.count(kind, *names)
        self.signers += other.signers
        self.reports += other.reports
        self._faults |= other._faults
        self._unchecked |= other._unchecked

    def result(self) -> Verification:
        return Verification(
            ok=not self._faults,
            faults=list(self._faults),
            not_checked=list(self._unchecked),
            signers=self.signers,
            reports=self.reports,
            checked={kind: len(names) for kind, names in self._checked.items()},
        )
