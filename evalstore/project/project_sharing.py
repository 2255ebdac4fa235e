"""The part of the Python API that moves, signs, checks and tidies a store."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

from evalstore.project.project_setup import PathLike, ProjectSetup
from evalstore.project.run_names import resolve_run
from evalstore.project.workspace import STORE_NAME, Workspace
from evalstore.text import as_names, suggestion
from evalstore_objects import DamagedObject, InputError

if TYPE_CHECKING:
    from evalstore.remotes.catalog import PackSource
    from evalstore.remotes.gc import Collection
    from evalstore.remotes.selection import Transfer
    from evalstore.verify.findings import Verification
    from evalstore.verify.signatures import Signed

ORIGIN = "origin"


class ProjectSharing(ProjectSetup):
    def push(self, remote: PathLike = ORIGIN, names: Sequence[str] = (), *, force: bool = False) -> Transfer:
        """Sends these refs, pins and runs, or every ref and pin. `force` moves a ref that someone else has moved."""
        from evalstore.remotes.push import push
        from evalstore.remotes.remote import Remote

        space = self._space()
        with space.environment():
            return push(space, Remote(_address(space, remote)), as_names(names), force=force)

    def pull(
        self, remote: PathLike = ORIGIN, names: Sequence[str] = (), *, force: bool = False, repair: bool = False
    ) -> Transfer:
        """From a remote or a bundle. With `repair`, it only restores what is damaged or missing here."""
        from evalstore.remotes import pull as receiving

        space = self._space()
        with space.environment():
            source = _source(_address(space, remote))
            if repair:
                return receiving.repair(space.store, source)
            return receiving.pull(space.store, source, as_names(names), force=force)

    @classmethod
    def clone(cls, remote: PathLike, folder: PathLike) -> tuple[Self, Transfer]:
        """A new store in `folder`, whose `origin` is the remote."""
        from evalstore_objects.disk import save_file

        project = cls(folder, store=Path(folder, STORE_NAME))
        if project.store.exists():
            raise InputError(f"{folder} has a store already", "use `evalstore pull` there")
        address = os.fspath(remote) if "://" in os.fspath(remote) else os.path.abspath(remote)
        try:
            transfer = project.pull(address)
        except (InputError, DamagedObject):
            import shutil

            shutil.rmtree(project.store, ignore_errors=True)
            raise
        save_file(project.store / ORIGIN, os.fsencode(address))
        return project, transfer

    def bundle(self, names: Sequence[str], out: PathLike) -> Transfer:
        """One file with these pins or runs, and all that they reach."""
        from evalstore.remotes.bundles import write_bundle

        return write_bundle(self._space(), as_names(names), Path(out))

    def sign(self, name: str, key: PathLike | None = None) -> Signed:
        """Signs a pin or a run, if it verifies. The default key is git's `user.signingKey`."""
        from evalstore.verify.signatures import sign
        from evalstore.verify.targets import require_sound

        space = self._space()
        if not (key := key or self._from_git("user.signingKey")):
            raise InputError("there is no key to sign with", "name an SSH key with --key FILE")
        if pins := space.store.pins.log(name):
            name, target, kind = pins[0].name, pins[0].target, "report"
        else:
            run = resolve_run(space, name)
            name, target, kind = run.id, run.hash, "run"
        require_sound(space.store, name, target, kind)
        return sign(space.store, name, target, Path(key).expanduser())

    def verify(
        self,
        *targets: str | Path,
        signers: PathLike | None = None,
        require_signature: bool = False,
        quick: bool = False,
    ) -> Verification:
        """The whole store, or these runs, pins, report files, exports and bundles. `quick` checks only the hashes."""
        if quick:
            from evalstore.verify.hashes import check_hashes

            if targets or require_signature:
                raise InputError(
                    "a quick check is of the whole store's hashes, and of nothing else", "leave out --quick"
                )
            return check_hashes(self._space().store)
        from evalstore.remotes.bundles import check_bundle, is_bundle
        from evalstore.verify.findings import Findings
        from evalstore.verify.signatures import Trust
        from evalstore.verify.targets import verify

        allowed = signers or self._from_git("gpg.ssh.allowedSignersFile")
        if (signers or require_signature) and not (allowed and os.path.isfile(allowed)):
            raise InputError(
                f"the allowed-signers file {allowed or ''} was not found".replace("  ", " "),
                "name it with --signers FILE",
            )
        if allowed and os.path.isfile(allowed) and Path(allowed).read_bytes().startswith((b"ssh-", b"ecdsa-", b"sk-")):
            raise InputError(
                f"{allowed} is a public key, not a list of allowed signers",
                f'name its owner: echo "NAME $(cat {allowed})" > allowed, then use --signers allowed',
            )
        findings, trust = Findings(), Trust(Path(allowed) if allowed else None, require_signature)
        space, others = self._space(), [target for target in targets if not is_bundle(Path(target))]
        own_pins = space.store.pins
        for target in (target for target in targets if target not in others):
            store = check_bundle(Path(target), findings, trust)
            for pin in store.pins.entries() if store else ():
                if own_pins.get(pin.name) not in (None, pin.target):
                    findings.fault(pin.name, f"it is not the {pin.name} of this store", "ask which one was released")
            # Files that are named beside a bundle are held to it, unless there is a store here.
            space = Workspace(self.root, store, space.config) if store and not self.store.exists() else space
        if others or not targets:
            verify(space, others, findings, trust)
        return findings.result()

    def _from_git(self, key: str) -> str:
        from evalstore.process.git import git

        return (git(self.root, "config", "--type=path", key) or "").strip()

    def gc(self, *, dry_run: bool = False) -> Collection:
        """Removes the objects that nothing reaches."""
        from evalstore.remotes.gc import collect

        return collect(self._space(), dry_run=dry_run)

    def forget(self, run: str, *, force: bool = False) -> str:
        """Drops a run's ID, its notes and its entries in refs' logs, so that `gc` removes it. Gives the ID."""
        from evalstore.remotes.gc import forget

        space = self._space()
        found = resolve_run(space, run)
        forget(space.store, found, force=force)
        return found.id


def _address(space: Workspace, remote: PathLike) -> str:
    name, remotes = os.fspath(remote), dict(space.config.remotes)
    if (cloned := space.store.root / ORIGIN).is_file():
        remotes.setdefault(ORIGIN, os.fsdecode(cloned.read_bytes()))
    if name in remotes:
        return (
            remotes[name] if "://" in remotes[name] else os.path.abspath(space.root / os.path.expanduser(remotes[name]))
        )
    # A mistyped name must not quietly become a new folder.
    if isinstance(remote, str) and "/" not in name and os.sep not in name and not os.path.exists(name):
        hint = f"{suggestion(name, remotes, 'remotes')} (name one under [remotes]; a new folder is ./{name})"
        raise InputError(f"there is no remote, folder or bundle {name!r}", hint)
    return name if "://" in name else os.path.abspath(name)


def _source(address: str) -> PackSource:
    from evalstore.remotes.bundles import Bundle
    from evalstore.remotes.remote import Remote

    if os.path.isfile(address):
        return Bundle(Path(address))
    remote = Remote(address)
    if not remote.pushes:
        raise InputError(f"nothing has been pushed to {address}", "check the address, or push to it first")
    return remote
