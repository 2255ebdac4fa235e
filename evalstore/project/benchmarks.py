"""How a project treats benchmark scripts: each has one case of its own, no split, and only the rules about it."""

from collections.abc import Collection, Iterable, Sequence

from msgspec.structs import replace

from evalstore.gate.rules import GateRules
from evalstore.project.config import Config
from evalstore.runs.benchmarks import BENCHMARK_CASE
from evalstore.runs.record import Run
from evalstore.store.store import Store
from evalstore.systems.system import System
from evalstore.values import Row
from evalstore_objects import InputError


def has_only_benchmarks(config: Config) -> bool:
    """Such a project needs no cases."""
    return bool(config.systems) and all(system.benchmark for system in config.systems.values())


def own_cases_of(system: System) -> list[Row] | None:
    """The cases that a system is asked in place of the project's."""
    return [BENCHMARK_CASE] if system.benchmark else None


def can_be_compared(runs: Sequence[Run]) -> bool:
    return len({run.is_benchmark for run in runs}) == 1


def split_to_score(runs: Sequence[Run], split: str | None) -> str | None:
    """Raises InputError where only some of the runs are benchmarks'."""
    if not can_be_compared(runs):
        raise InputError(
            "a benchmark's run can be compared only with another benchmark's",
            "name two benchmarks' runs, or two others",
        )
    return None if runs[-1].is_benchmark else split


def without_benchmarks(runs: Iterable[Run]) -> list[Run]:
    return [run for run in runs if not run.is_benchmark]


def rules_about(run: Run, measures: Collection[str], config: Config, store: Store) -> GateRules:
    """In a project with both benchmarks and cases, each kind of run is held only to its own thresholds."""
    rules = config.gate
    benchmarks = [name for name, system in config.systems.items() if system.benchmark]
    if not benchmarks:
        return rules
    if run.is_benchmark:
        others = set(config.declared_scorers)
        rules = GateRules(min=rules.min, max=rules.max, margin=rules.margin)
    else:
        others = {"primary"}
        for target in filter(None, map(store.refs.get, benchmarks)):
            others.update(
                name for scores in Run(store.objects, target).outputs.column("scores") for name in scores or ()
            )
    others.difference_update(measures)

    def own(thresholds: dict[str, float]) -> dict[str, float]:
        return {key: value for key, value in thresholds.items() if key.partition(".")[0] not in others}

    return replace(rules, min=own(rules.min), max=own(rules.max), margin=own(rules.margin))
