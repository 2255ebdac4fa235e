"""Scores a run that has just been made, and compares it with the one before."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import compress, repeat

from msgspec.structs import replace

from evalstore.analysis.diff import diff
from evalstore.analysis.kept_scores import KeptScores
from evalstore.analysis.outcome import Outcome, with_kept_scores
from evalstore.analysis.run_info import run_info
from evalstore.analysis.score import score
from evalstore.analysis.scored import NothingCovered
from evalstore.project.benchmarks import can_be_compared
from evalstore.project.opened import OpenProject
from evalstore.project.run_names import BASELINE
from evalstore.runs.benchmarks import benchmark_fault
from evalstore.runs.record import Run
from evalstore.secrets.redaction import MARKER
from evalstore.store.store import Store
from evalstore.systems.transcripts.usage import reason_unseen
from evalstore.text import as_text, counted, naturally, some
from evalstore_objects import InputError


def outcome_of(project: OpenProject, run: Run, ref: str | None, split: str | None) -> Outcome:
    result, notices, first_error = None, [*project.cases.notes, *project.paths.notes], None
    try:
        scored = project.suite.look_at([run], split)
        kept = KeptScores(project.store.root, scored.scores[0], scored.splits, project.cases.given_order)
        result = with_kept_scores(score(scored), kept)
        if project.config.has_given_scorers:
            from evalstore.project.evaluated_suite import note_evaluation  # No command needs it.

            with project.suite.context() as context:
                note_evaluation(context, project.config, run, scored.scores[0])
    except InputError as error:
        notices.append(f"not scored: {error.message}")
    notices += filter(None, (_redaction_notice(run), _unseen_calls_notice(run)))
    if result and result.error_cases:
        first_error = next((trial.error for trial in run.trials_of(result.error_cases[0]) if trial.error), None)
    return Outcome(
        run=run.id,
        ref=ref,
        cases=result.cases if result else run.record.cases,
        measures=result.measures if result else {},
        score=result,
        against=None,
        diff=None,
        first_error=first_error,
        invalid=benchmark_fault(run),
        notes=notices,
        info=run_info(run),
    )


def _redaction_notice(run: Run) -> str | None:
    """Scorers see the marker, so a value that was taken for a key can fail a right answer."""
    if "redacted" not in run.outputs:
        return None
    cases = list(compress(run.outputs.column("id"), run.outputs.column("redacted")))
    if not cases:
        return None
    shown = naturally(set(cases))
    markers = sorted(set(MARKER.findall(as_text(run.trials_of(shown[0])))))
    return (
        f"secrets were redacted in {counted(len(cases), 'trial')} of {run.settings.system} before scoring: "
        f"{some(shown)}; {shown[0]} now has {some(markers, 3) or 'a marker'}"
    )


def _unseen_calls_notice(run: Run) -> str | None:
    if "events" not in run.outputs or "python" not in run.settings.definition:
        return None
    costs = run.outputs.column("cost") if "cost" in run.outputs else repeat(None)
    case = next((case for case, cost in zip(run.outputs.column("id"), costs, strict=False) if cost is None), None)
    for trial in run.trials_of(case) if case else ():
        if reason := reason_unseen(trial.events):
            return f"the cost of {run.settings.system} is unknown: in case {case}, {reason}"
    return None


def with_comparison(project: OpenProject, outcome: Outcome, run: Run, split: str | None) -> Outcome:
    """Against the baseline or, without one that shares a case, against the ref's run before this one."""
    if outcome.score:
        for name, earlier in _earlier_runs(project.store, run, outcome.ref):
            with suppress(NothingCovered):
                return replace(outcome, against=name, diff=diff(project.suite.glance_at([earlier, run], split)))
    return outcome


def _earlier_runs(store: Store, run: Run, ref: str | None) -> Iterator[tuple[str, Run]]:
    # A try moved no ref, so its system's ref is still at the run before it.
    own = ref or run.settings.system
    before = (f"{own}~1", store.refs.log(own)[1:2]) if ref else (own, store.refs.log(own)[:1])
    for name, entries in ((BASELINE, store.refs.log(BASELINE)[:1]), before):
        for entry in entries:
            earlier = Run(store.objects, entry.target)
            if earlier.hash != run.hash and can_be_compared([earlier, run]):
                yield name, earlier
