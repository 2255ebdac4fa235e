"""`decide`: asks two systems no more than the gate's verdict needs."""

import shlex
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import asdict, replace

from evalstore.gate.curtailment import STOPPING_VERSION, Outlook
from evalstore.gate.decision import NOTHING_TO_CHECK, GateInputs, gate_of, with_results
from evalstore.gate.order import CaseOrder, order_of
from evalstore.gate.rules import GateRules
from evalstore.gate.sequential import outlooks
from evalstore.gate.stopped import Decision, DecisionRecord, Stopped, StoredUse
from evalstore.gate.verdict import Gate, RuleResult
from evalstore.project.contender import Contender, Shared
from evalstore.project.contenders import candidate_name, find_sides, identity_of
from evalstore.project.contest import Contest, ModelChanged
from evalstore.project.gating import verified_gate_inputs
from evalstore.project.judging import has_graders, prepare_graders
from evalstore.project.opened import OpenProject
from evalstore.project.planning import check_cases, prepare_scorers
from evalstore.project.run_names import BASELINE
from evalstore.project.suite_edits import suite_edits
from evalstore.runner.control import Control, CostLimitReached
from evalstore.runner.executors import LocalExecutor
from evalstore.runner.journal import input_key
from evalstore.runs.ledgers import ledgers_for, stopped_ledger
from evalstore.runs.notes import DECISION, add_note
from evalstore.runs.record import MAX_REPEATS, Run
from evalstore.scorers.selection import may_block
from evalstore.stats.figures import money
from evalstore.systems.estimates import mean_of
from evalstore.text import counted
from evalstore_objects import InputError

_TWIN_GROWTH = 2


class DecisionOptions(NamedTuple):
    against: str | None
    at: str | None
    split: str | None
    max_repeats: int
    fresh: bool


def decide(project: OpenProject, system: str | None, options: DecisionOptions, control: Control) -> Decision:
    if options.against and options.at:
        raise InputError("there can be only one baseline", "leave out --against or --at")
    if not 1 <= options.max_repeats <= MAX_REPEATS:
        raise InputError(
            f"--max-repeats must be from 1 to {MAX_REPEATS:,}", "give a number in that range, or leave it out"
        )
    project = project.without_cache()
    name, dataset, notices = candidate_name(project, system), project.cases.dataset(), []

    def notify(notice: str) -> None:
        notices.append(notice)
        if control.notify:
            control.notify(notice)

    order = order_of(dataset, dataset.splits_for(options.split), project.cases.config.cluster)
    chunks = dataset.select(order.selected.tolist(), ("id", "input"))
    inputs = {
        case: input_key(value) for chunk in chunks for case, value in zip(chunk["id"], chunk["input"], strict=True)
    }
    limits = control._replace(executor=LocalExecutor(), notify=None)
    prepare_scorers(project)
    check_cases(project, dataset, order.selected.tolist())
    # A command that was stopped goes on, with what it has spent, as long as it is about the same system.
    subject, asked = f"deciding {name}", options._asdict() | {"system": identity_of(project, name)}
    stopped = stopped_ledger(project.store, subject, asked)
    stopped = stopped if stopped and stopped.header.options == asked else None
    try:
        with ledgers_for(project.store, {subject: stopped}, asked, limits, is_resume=True) as ([ledger], budgeted):
            command = _command(name, options)
            shared = Shared(project, dataset, options.split, order.selected, inputs, set(), budgeted, ledger, command)
            if has_graders(project):
                prepare_graders(project, budgeted)
            since = ledger.header.started if options.fresh else None
            candidate, baseline = find_sides(shared, name, options.against, options.at, notify, since)
            ref = options.against or BASELINE
            is_run = not options.at and (ref not in project.config.systems or project.store.refs.get(ref))
            edits = suite_edits(project, project.runs.resolve(ref) if is_run else None, options.at)
            deciding = _Deciding(shared, order, options.max_repeats, notify)
            decision = replace(deciding.between(candidate, baseline), notes=notices, edits=edits)
            if deciding.limit:
                raise deciding.limit
    except CostLimitReached:
        pass  # It has left the ledger unfinished, and the decision says so.
    return decision


def _command(name: str, options: DecisionOptions) -> str:
    """The one that goes on after a stop."""
    words = ["evalstore", "decide", name]
    for option, value in {"--against": options.against, "--at": options.at, "--split": options.split}.items():
        if value:
            words += [option, value]
    if options.fresh:
        words.append("--fresh")
    return shlex.join([*words, "--max-repeats", str(options.max_repeats)])


class _Deciding:
    def __init__(self, shared: Shared, order: CaseOrder, max_repeats: int, notify: Callable[[str], None]) -> None:
        self._shared, self._order, self._max_repeats, self._notify = shared, order, max_repeats, notify
        self._project, self._cases = shared.project, int(order.selected.sum())
        self._split = shared.dataset.describe(shared.dataset.splits_for(shared.split))
        self._last: Outlook | None = None
        self.limit: CostLimitReached | None = None

    def between(self, candidate: Contender, baseline: Contender | None) -> Decision:
        everyone = sides = [baseline, candidate] if baseline else [candidate]
        has_rules = self._has_rules_without_baseline()
        self._notify(self._ceiling(sides if baseline or has_rules else []))
        limit = None
        try:
            if baseline:
                is_same = not has_rules and has_graders(self._project) and self._reads_the_same(candidate, baseline)
                if not is_same:
                    self._ask(sides)
                if baseline.twin and baseline.recorded:
                    sides, self._last = [candidate], None
            if len(sides) == 1 and has_rules:
                self._ask(sides)
        except CostLimitReached as error:
            limit = self.limit = error
        gate, stopped = self._verdict(sides, is_at_cost_limit=bool(limit))
        results = [each for each in gate.rules if len(sides) > 1 or each != NOTHING_TO_CHECK]
        if len(sides) == 1:
            finding = "the system is unchanged, so it is not compared with itself"
            if baseline:
                cases = counted(int(baseline.trials.astype(bool).sum()), "case")
                finding += f"; in {cases}, it read no file that has changed"
            results.insert(0, RuleResult("runs", f"{candidate.name} is no worse than the baseline", "ship", finding))
        if limit:
            finding, step = limit.message.partition("\n")[0], f"raise --max-cost, then: {self._shared.command}"
            results.append(
                RuleResult("runs", "the verdict is certain within --max-cost", "inconclusive", finding, [], [step])
            )
        runs = self._last.look.latest.runs if self._last else []
        gate = with_results(gate, results)
        if (
            gate.verdict == "inconclusive"
            and not limit
            and gate.diff
            and any(each.unknown for each in gate.diff.measures.values())
        ):
            gate = replace(gate, settle=[f"some trials are unknown; retry them with: {self._shared.command}"])
        return Decision(
            **asdict(gate),
            calls=sum(side.calls for side in everyone),
            stopped=stopped,
            cases_in_split=self._cases,
            repeats=self._last.look.rounds if self._last else 1,
            is_unchanged=len(sides) == 1,
            stored=[use for side in sides if (use := _stored_use(side)).answers],
            finish=[
                self._finishing(side, run)
                for side, run in zip(sides, runs, strict=False)
                if side.system and run.record.partial
            ],
            notes=[],
        )

    def _reads_the_same(self, candidate: Contender, baseline: Contender) -> bool:
        """Asks until a case reads something that has changed. Till then no answer is compared, so none is graded."""
        asked = self._order.first(0)
        while baseline.twin and not asked[self._order.selected].all():
            asked = self._order.next_step(asked, _TWIN_GROWTH)
            # Only a call that the baseline lacks holds its files against those that the candidate has read.
            if baseline.trials[asked].all():
                return False
            candidate.run_of(asked, 1)
            baseline.run_of(asked, 1)
        return baseline.twin is not None

    def _ask(self, sides: Sequence[Contender]) -> None:
        while True:
            contest = Contest(self._shared, sides, self._max_repeats, self._notify)
            try:
                for outlook in outlooks(contest, self._order, self._project.suite.gate_inputs, self._max_repeats):
                    self._last = outlook
                return
            except ModelChanged:
                self._last = None
                for side in sides:
                    side.count_stored()

    def _verdict(self, sides: Sequence[Contender], *, is_at_cost_limit: bool) -> tuple[Gate, Stopped]:
        candidate = sides[-1]
        if self._last is None:
            run_id = candidate.runs[0].id if candidate.runs else candidate.name
            return gate_of([], [run_id], self._split), "limit" if is_at_cost_limit else "certain"
        look, names = self._last.look, [side.name for side in sides]
        self._project.suite.count_look(look.latest)
        terms = verified_gate_inputs(self._project, look.latest)
        outlook = Outlook(look, terms, self._order, names)
        gate, stopped = outlook.gate(), outlook.stopped
        self._record(outlook, terms, gate)
        self._name_runs(sides, outlook)
        if look.noises[0] and not look.noises[0].trials:
            self._notify(f"{names[0]} cannot be run again, so its noise stays; the forecast includes it")
        if stopped == "limit" and not is_at_cost_limit:
            self._notify(f"noise remains after {counted(look.rounds, 'trial')} of each case; the verdict uses them all")
        if gate.diff:
            gate = replace(gate, diff=replace(gate.diff, names=(gate.diff.baseline, gate.diff.candidate)))
        return gate, stopped

    def _record(self, outlook: Outlook, terms: GateInputs, gate: Gate) -> None:
        store, (first, latest, noises) = self._project.store, outlook.look
        with store.objects.writing() as writer:
            record = DecisionRecord(
                run=latest.runs[-1].hash,
                first=[writer.save("scores", scores) for scores in first.scores],
                latest=[writer.save("scores", scores) for scores in latest.scores],
                noises=list(noises),
                splits=sorted(latest.splits),
                cluster=latest.cluster,
                terms=terms,
                stopping=STOPPING_VERSION,
                stopped=outlook.stopped,
                verdict=gate.verdict,
            )
            writer.flush()
            add_note(store, latest.runs[-1], DECISION, record)

    def _name_runs(self, sides: Sequence[Contender], outlook: Outlook) -> None:
        """A whole run of the candidate gets its ref, as from `run`. The baseline's ref is only ever made, not moved."""
        refs = self._project.store.refs
        for side, run in zip(sides, outlook.look.first.runs, strict=True):
            current = refs.get(side.name) if side.name == side.system else run.hash
            may_move = current is None or (side is sides[-1] and side.name != BASELINE and run in side.recorded)
            if may_move and current != run.hash and not run.record.partial:
                refs.move(side.name, run.hash, "decide")

    def _finishing(self, side: Contender, run: Run) -> str:
        words = ["evalstore", "run", side.system or "", "--reuse", run.id]
        if run.record.at:
            words += ["--at", run.record.at[:12], "--as", BASELINE]
        if self._shared.split:
            words += ["--split", self._shared.split]
        return shlex.join(words)

    def _has_rules_without_baseline(self) -> bool:
        config = self._project.config
        rules = replace(config.gate, margin={}, max_worse=None, max_cost_ratio=None, max_p95_latency_ratio=None)
        lines = any(each.min or each.max for each in rules.slices.values())
        has_lines = lines or replace(rules, slices={}, critical=None, waive={}) != GateRules()
        return has_lines or bool(self._order.critical.any()) or may_block(config.scorers, self._shared.dataset)

    def _ceiling(self, sides: Sequence[Contender]) -> str:
        """The most that the decision can spend."""
        due = {
            side: (self._max_repeats - side.trials[self._order.selected]).clip(0).tolist()
            for side in sides
            if side.system
        }
        open_trials = {side: sum(trials) for side, trials in due.items()}
        text = f"at most {counted(sum(side.most_calls(trials) for side, trials in due.items()), 'call')}"
        if has_graders(self._project) and sides:
            text += ", plus grading"
        costs = {side: _mean_cost(side.stored) for side in open_trials}
        basis = "the stored answers"
        for side, trials in open_trials.items():
            if trials and costs[side] is None and (estimate := side.estimate(trials).cost) is not None:
                costs[side], basis = estimate / trials, "the estimate of `run --dry-run`"
        if known := [cost for cost in costs.values() if cost is not None]:
            total = sum(
                trials * (max(known) if (own := costs[side]) is None else own) for side, trials in open_trials.items()
            )
            text += f"; that many would cost about {money(total)}, going by {basis}"
        if (limit := self._shared.control.max_cost) is not None:
            text += f"; it stops before it has spent {money(limit)}"
        return f"this decision makes {text}"


def _mean_cost(runs: Sequence[Run]) -> float | None:
    """Of a trial of the first run, with its simulated user."""
    if not runs:
        return None
    outputs = runs[0].outputs
    own, users = (mean_of(outputs.column(name)) if name in outputs else None for name in ("cost", "simulator_cost"))
    return None if own is None else own + (users or 0)


def _stored_use(side: Contender) -> StoredUse:
    used = [run for run in side.stored if side.given[run]]
    since = min((run.settings.started for run in used if run.settings.started), default=None)
    return StoredUse(side.name, sum(side.given[run] for run in used), since)
