"""Making runs."""

from __future__ import annotations

from collections.abc import Callable, Generator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from evalstore.project.api.base import ProjectBase
from evalstore.project.overrides import PathLike
from evalstore.project.run_arguments import RunLike, run_name
from evalstore.project.run_options import RunOptions
from evalstore.systems.system import System
from evalstore.text import as_names

if TYPE_CHECKING:
    from evalstore.analysis.effects import Sweep
    from evalstore.analysis.outcome import Outcome
    from evalstore.runs.plan import DryRun


class RunMethods(ProjectBase):
    def systems(self) -> dict[str, System]:
        return self.opened().config.systems

    def systems_to_run(self, names: Sequence[str] = (), *, like: str | None = None) -> list[str]:
        """These names once each is known to be a system's; with none, that of the run `like`, or the only one."""
        from evalstore.project.running import systems_to_run

        return systems_to_run(self.opened(), names, like)

    def run(self, system: str | None = None, **options: Unpack[RunOptions]) -> Outcome:
        """Records a run, scores it and moves its ref. It works inside a running event loop too, which it blocks."""
        from evalstore.project.running import run_system

        return run_system(self.opened(), system, options)

    def run_each(self, systems: Sequence[str | None], **options: Unpack[RunOptions]) -> list[Outcome]:
        """`run` for one system after another, as one command: `max_cost` and `resume` cover them all."""
        return list(self.iter_runs(systems, **options))

    def iter_runs(self, systems: Sequence[str | None], **options: Unpack[RunOptions]) -> Generator[Outcome, None, None]:
        """`run_each`, which runs a system only when its outcome is asked for."""
        from evalstore.project.running import run_systems

        return run_systems(self.opened, systems, options)

    async def arun(self, system: str | None = None, **options: Unpack[RunOptions]) -> Outcome:
        """`run`, with an async system called on the caller's own loop. Cancelling it keeps the answers so far."""
        from evalstore.project.running import run_on_this_loop

        return await run_on_this_loop(self.opened, system, options)

    def dry_run(self, system: str | None = None, **options: Unpack[RunOptions]) -> DryRun:
        """What `run` would do: its calls, their cost and the first request. It calls no system and needs no key."""
        from evalstore.project.running import dry_run

        return dry_run(self.opened(), system, options)

    def sweep(
        self,
        system: str | None,
        factors: Mapping[str, Sequence[Any]],
        *,
        one_at_a_time: bool = False,
        measure: str | None = None,
        axes: Sequence[str] = (),
        limits: Mapping[str, float] = {},
        dry_run: bool = False,
        fresh: bool = False,
        on_plan: Callable[[Sweep], None] | None = None,
        on_stop: Callable[[Sweep], None] | None = None,
        **options: Unpack[RunOptions],
    ) -> Sweep:
        """A run for each variant, all asked in turns. A factor is an option of the system, such as `params.seed`.

        Stored runs of a variant are used, unless `fresh`. After a stop, `on_stop` gets the figures so far.
        """
        from evalstore.analysis.frontier import check_axes
        from evalstore.project.sweeping import FrontierOptions, SweepJob

        check_axes([*as_names(axes), *limits])
        job = SweepJob(self.opened(), system, factors, options, one_at_a_time=one_at_a_time, fresh=fresh)
        return (
            job.plan(on_plan)
            if dry_run
            else job.run(on_plan, on_stop, FrontierOptions(measure, as_names(axes), limits))
        )

    def import_run(
        self,
        path: PathLike,
        ref: str | None = None,
        *,
        note: str | None = None,
        sample: int | None = None,
        seed: int = 0,
    ) -> Outcome:
        """Takes in a file of outputs, an export, or a log. Of a log, it may take a `sample` that `seed` draws."""
        from evalstore.project.importing import import_run

        return import_run(self.opened(), Path(path), ref, note, sample, seed)

    def amend(
        self,
        run: RunLike,
        outputs: Mapping[str, Any] | PathLike,
        *,
        note: str,
        trial: str | int | None = None,
        ref: str | None = None,
    ) -> Outcome:
        """A new run with corrected outputs: by case id, or in an outputs file. A ref given as `run` moves to it."""
        from evalstore.project.amending import amend_outputs

        label = None if trial is None else str(trial)
        return amend_outputs(self.opened(), run_name(run), outputs, message=note, trial=label, ref=ref)
