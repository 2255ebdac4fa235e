"""Checks a store, or the part of it that some names reach. It lists every fault, and changes nothing."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from msgspec.structs import replace

from evalstore.cases.dataset import Dataset
from evalstore.process.forks import in_parallel
from evalstore.reports.report import ReportRecord
from evalstore.runs.notes import DECISION, kind_in
from evalstore.runs.record import Run
from evalstore.scorers.measures import Scores
from evalstore.store.store import Store
from evalstore.text import some
from evalstore.verify.decisions import check_decision
from evalstore.verify.findings import Findings
from evalstore.verify.reach import Reach
from evalstore.verify.rebuilding import check_report, check_scores
from evalstore.verify.runs import DISTRUST, check_namesakes, check_run
from evalstore_objects import DamagedObject, EvalstoreError, Hash, MissingObject, Table
from evalstore_refs import Entry, Refs

_RESTORE = (
    "restore it with `evalstore pull --repair REMOTE`, from a remote or a bundle, or import the run's source again; "
    "for current cases and for scores, delete the store's cache folder and run `evalstore score`"
)


class StoreCheck:
    def __init__(self, store: Store, findings: Findings, *, trust_marks: bool = False, unbound: bool = False) -> None:
        """With `trust_marks`, an object that is marked sound has only its hashes and its name checked.

        With `unbound`, the runs are arriving, and the store need not have their IDs yet.
        """
        self._trust_marks, self._unbound = trust_marks, unbound
        self._store, self._objects, self._findings = store, store.objects, findings
        self._reach = Reach(store.objects, store.is_marked_sound) if trust_marks else Reach(store.objects)

    def _is_due(self, name: Hash) -> bool:
        return not (self._trust_marks and self._store.is_marked_sound(name))

    def mark_all_sound(self) -> None:
        for name in filter(
            self._is_due, (name for kind in ("dataset", "run", "scores") for name in self._reach.of_kind(kind))
        ):
            self._store.mark_sound(name)
        for name in filter(self._reach.links_of, self._reach.of_kind("table")):
            self._store.mark_sound(name, self._objects.load(name, "table", Table))

    def everything(self) -> None:
        store = self._store
        # Names are read before objects are listed, so that a run being sealed meanwhile is no fault.
        refs, runs, pins, reports = map(self._logs, (store.refs, store.runs, store.pins, store.reports))
        roots = {
            f"{log[0].name}~{back}" if back else entry.name: (entry.target, "run")
            for log in refs
            for back, entry in enumerate(log)
        }
        roots |= {log[0].name: (log[0].target, "run") for log in runs}
        roots |= {log[0].name: (log[0].target, "report") for log in pins}
        roots |= {f"report {log[0].name[:12]}": (log[0].target, "report") for log in reports}
        for log in self._logs(store.notes):
            roots |= {
                f"a note on {entry.name}, {entry.target[:12]}": (entry.target, kind_in(entry.reason)) for entry in log
            }
        for log in (*runs, *pins, *reports):
            if len({entry.target for entry in log}) > 1:
                self._findings.fault(
                    log[0].name, "it may be written only once, but has been moved", "restore it from a backup"
                )
        self.check(roots, [*store.scores.targets(), *store.datasets.targets()], self._objects.hashes())
        for key, log in ((log[0].name, log) for log in runs):
            self.check_binding(key, log[0].target)
        for log in reports:
            if self._reach.kinds.get(log[0].target) == "report":
                inputs = self._objects.load(log[0].target, "report", ReportRecord).inputs
                if inputs != log[0].name:
                    self._findings.fault(
                        f"report {log[0].name[:12]}", "it names a report with other inputs", "restore it from a backup"
                    )

    def _logs(self, refs: Refs) -> list[list[Entry]]:
        logs = []
        for key in refs.keys():  # noqa: SIM118
            try:
                log = refs.log(key)
            except DamagedObject as error:
                self._findings.fault(key, error.problem, f"restore {refs.folder / key} from a backup, or delete it")
                continue
            if log and log[0].name.lower() != key:
                self._findings.fault(key, f"its file is a copy of that of {log[0].name}", f"delete {refs.folder / key}")
            elif log:
                logs.append(log)
        return logs

    def check(self, roots: Mapping[str, tuple[Hash, str]], others: list[Hash], unnamed: Sequence[Hash] = ()) -> None:
        """`roots` gives each name's target, and the kind that it must be of.

        An interrupted write or collection leaves `unnamed` objects without their parts, and that is no fault.
        """
        reach, findings = self._reach, self._findings
        reach.read([*(target for target, _ in roots.values()), *others])
        needed = set(reach.damage)
        reach.read(unnamed)
        faulty = [
            name for name, error in reach.damage.items() if name in needed or not isinstance(error, MissingObject)
        ]
        findings.count("objects", *reach.kinds, *faulty)
        self._report_damage(roots, faulty)
        whole = {
            kind: [name for name in reach.of_kind(kind) if not reach.damage_under(name)]
            for kind in ("dataset", "run", "scores", "report", DECISION)
        }
        runs = [Run(self._objects, name) for name in whole["run"]]
        named = {target for target, _ in roots.values()}
        subjects = {target: subject for subject, (target, _) in reversed(list(roots.items()))}
        checks: list[tuple[str, Callable[[Findings], None]]] = []
        checks += ((name, partial(self._check_dataset, name)) for name in filter(self._is_due, whole["dataset"]))
        checks += ((run.id, partial(self._check_run, run, run.hash in named)) for run in runs)
        checks.append(("runs", partial(self._check_namesakes, runs)))
        checks += ((name, partial(check_scores, self._store, name)) for name in filter(self._is_due, whole["scores"]))
        checks += ((name, partial(check_decision, self._objects, name)) for name in whole[DECISION])
        for name in whole["report"]:
            subject = subjects.get(name, name)
            checks.append((subject, partial(check_report, self._objects, name, subject)))
        # A fork for each check pays only where the usual run is large.
        trials = sum(run.record.cases * run.repeats for run in runs if self._is_due(run.hash)) // max(1, len(runs))
        for found in in_parallel([partial(_guarded, *check) for check in checks], trials):
            findings.add(found)
        # A report is rebuilt once, and each pin or file that stands for it is listed.
        rebuilt = {report.hash: report for report in findings.reports}
        listed = {report.subject for report in findings.reports}
        for subject, (target, _) in roots.items():
            if target in rebuilt and subject not in listed and not subject.startswith("report "):
                findings.reports.append(replace(rebuilt[target], subject=subject))

    def _check_dataset(self, name: Hash, findings: Findings) -> None:
        Dataset(self._objects, name).table.check()

    def _check_run(self, run: Run, is_named: bool, findings: Findings) -> None:
        if self._is_due(run.hash):
            check_run(run, findings)
        bound = self._store.runs.get(run.id)
        if bound is None and not self._unbound and is_named and run.id == run.settings.run_id():
            findings.fault(
                run.id, "the store has no record of this ID", "restore the store's runs folder from a backup"
            )

    def _check_namesakes(self, runs: list[Run], findings: Findings) -> None:
        check_namesakes([*runs, *self._bound_elsewhere(runs)], findings)

    def _bound_elsewhere(self, runs: list[Run]) -> list[Run]:
        """The runs that hold these runs' IDs, or their settings' IDs, where those were not reached."""
        bound = {self._store.runs.get(key) for run in runs for key in (run.id, run.settings.run_id())}
        return [
            Run(self._objects, name)
            for name in bound
            if name and name not in self._reach.kinds and self._objects.is_whole(name)
        ]

    def check_binding(self, run_id: str, target: Hash) -> None:
        if self._reach.kinds.get(target) == "run" and (run := Run(self._objects, target)).id != run_id:
            self._findings.fault(run_id, f"this ID is bound to a run whose own ID is {run.id}", DISTRUST)

    def _report_damage(self, roots: Mapping[str, tuple[Hash, str]], faulty: list[Hash]) -> None:
        reach, findings = self._reach, self._findings
        affected: dict[Hash, list[str]] = {name: [] for name in sorted(faulty)}
        for subject, (target, kind) in roots.items():
            damaged = reach.damage_under(target)
            for name in damaged:
                affected[name].append(subject)
            if isinstance(reach.damage.get(target), MissingObject):
                remedy = "restore the object from a backup, or move a ref with `evalstore ref NAME RUN`"
                findings.fault(subject, f"it points to nothing: the {kind} {target[:12]} is missing", remedy)
            elif damaged:
                findings.skip(
                    subject, "it depends on a damaged or missing object, so its other checks could not be made"
                )
            elif reach.kinds[target] != kind:
                findings.fault(
                    subject, f"it points to a {reach.kinds[target]}, not to a {kind}", "restore it from a backup"
                )
        for name, subjects in affected.items():
            findings.fault(
                name, reach.damage[name].problem + (f"; needed by {some(subjects)}" if subjects else ""), _RESTORE
            )


def _guarded(subject: str, check: Callable[[Findings], None]) -> Findings:
    """An object can have a true hash and still make no sense. That is a fault, and the checks go on."""
    findings = Findings()
    try:
        check(findings)
    except (
        EvalstoreError,
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        ArithmeticError,
        RuntimeError,
        MemoryError,
    ) as error:
        problem = error.message if isinstance(error, EvalstoreError) else repr(error)
        remedy = "do not trust it; restore the store from a backup"
        findings.fault(subject, f"its objects do not fit together: {problem}", remedy)
    return findings


def stored_scores_of(store: Store, runs: set[Hash]) -> list[Hash]:
    whole = filter(store.objects.is_whole, store.scores.targets()) if runs else ()
    return [name for name in whole if store.objects.load(name, "scores", Scores).run in runs]


def require_sound(store: Store, subject: str, name: Hash, kind: str) -> None:
    findings = Findings()
    StoreCheck(store, findings).check({subject: (name, kind)}, [])
    for fault in findings.result().faults:
        raise DamagedObject(fault.subject, fault.problem)


def faults_of(store: Store, runs: Sequence[Run], others: list[Hash]) -> list[str]:
    """What `verify` holds against these runs and objects. Those that pass are marked, to speed the next check."""
    findings = Findings()
    check = StoreCheck(store, findings, trust_marks=True)
    check.check({run.id: (run.hash, "run") for run in runs}, others)
    faults = findings.result().faults
    if not faults:
        check.mark_all_sound()
    return [f"{fault.subject}: {fault.problem}" for fault in faults]
