"""Keeping, checking and sharing runs and reports."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

from evalstore.project.api.base import ProjectBase
from evalstore.project.overrides import PathLike
from evalstore.project.run_arguments import RunLike, RunsLike, pair_names, run_name, run_names
from evalstore.store.store import STORE_NAME
from evalstore.text import as_names
from evalstore_objects import InputError

if TYPE_CHECKING:
    from evalstore.remotes.gc import Collected
    from evalstore.remotes.selection import Transfer
    from evalstore.reports.report import Format, Report
    from evalstore.stats.intervals import Method
    from evalstore.verify.findings import Verification
    from evalstore.verify.signatures import Signed


class KeepingMethods(ProjectBase):
    def report(
        self,
        baseline: RunLike | None = None,
        candidate: RunLike | None = None,
        *others: RunLike,
        split: str | None = None,
        by: Sequence[str] = (),
        method: Method = "default",
        out: PathLike | None = None,
        pin: str | None = None,
        format: Format | None = None,
    ) -> Report:
        """Of two or more runs, or a pin's again. An `out` in .html asks for HTML. Only one that verifies is pinned."""
        from evalstore.project.reporting import format_for, report_on

        baseline, candidate = pair_names(baseline, candidate)
        form, more = format_for(format, out), run_names(others)
        project = self.opened() if pin else self.opened().reading(baseline, candidate, *more)
        report = report_on(
            project, baseline, candidate, more, split=split, by=as_names(by), method=method, form=form, pin=pin
        )
        if out is not None:
            Path(out).parent.mkdir(parents=True, exist_ok=True)
            Path(out).write_bytes(report.content)
        return report

    def verify(
        self,
        *targets: RunLike,
        signers: PathLike | None = None,
        require_signature: bool = False,
        quick: bool = False,
    ) -> Verification:
        """The whole store, or these runs, pins, report files, exports and bundles. `quick` checks only the hashes."""
        if not quick:
            from evalstore.project.verifying import verify_targets

            return verify_targets(self.opened(), run_names(targets), signers, require_signature=require_signature)
        from evalstore.verify.hashes import check_hashes

        if targets or require_signature:
            raise InputError(
                "a quick check covers only the whole store's hashes, so it takes no names and checks no signatures",
                "leave out --quick",
            )
        return check_hashes(self.opened().store)

    def sign(self, name: RunLike, key: PathLike | None = None) -> Signed:
        """Signs a pin or a run, if it verifies. The default key is git's `user.signingKey`."""
        from evalstore.project.verifying import sign_name

        return sign_name(self.opened(), run_name(name), key)

    def export(self, run: RunLike, out: PathLike) -> str:
        """Writes a run and all that it reaches as plain files. Gives the run's ID."""
        from evalstore.project.exporting import export_to

        run = run_name(run)
        return export_to(self.opened().reading(run), run, Path(out))

    def push(self, remote: PathLike = "origin", names: RunsLike = (), *, force: bool = False) -> Transfer:
        """Sends these refs, pins and runs, or every ref and pin. `force` moves a ref that someone else has moved."""
        from evalstore.project.sharing import push_to

        return push_to(self.opened(), remote, run_names(names), force=force)

    def pull(
        self, remote: PathLike = "origin", names: Sequence[str] = (), *, force: bool = False, repair: bool = False
    ) -> Transfer:
        """From a remote or a bundle. With `repair`, it only restores what is damaged or missing here."""
        from evalstore.project.sharing import pull_from, repair_from

        if repair:
            return repair_from(self.opened(), remote)
        return pull_from(self.opened(), remote, as_names(names), force=force)

    @classmethod
    def clone(cls, remote: PathLike, folder: PathLike) -> tuple[Self, Transfer]:
        """A new store in `folder`, whose `origin` is the remote."""
        from evalstore.project.sharing import clone_into

        project = cls(folder, store=Path(folder, STORE_NAME))
        if project.store.exists():
            raise InputError(f"{folder} has a store already", "use `evalstore pull` there")
        return project, clone_into(project.opened(), remote)

    def bundle(self, names: RunsLike, out: PathLike) -> Transfer:
        """One file with these pins or runs, and all that they reach."""
        from evalstore.project.sharing import bundle_to

        return bundle_to(self.opened(), run_names(names), Path(out))

    def forget(self, run: RunLike, *, force: bool = False) -> str:
        """Drops a run's ID, its notes and its entries in refs' logs, so that `gc` removes it. Gives the ID."""
        from evalstore.project.sharing import forget_run

        return forget_run(self.opened(), run_name(run), force=force)

    def gc(self, *, dry_run: bool = False) -> Collected:
        """Removes the objects that nothing reaches."""
        from evalstore.remotes.gc import collect

        project = self.opened()
        return collect(project.store, project.cases.remembered, dry_run=dry_run)
