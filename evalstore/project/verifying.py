"""`verify` and `sign`. Neither runs any of a project's code, or loads a plug-in."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from evalstore.process.forks import meanwhile
from evalstore.process.git import git
from evalstore.project.opened import OpenProject
from evalstore.project.overrides import PathLike
from evalstore.remotes.bundles import check_bundle, is_bundle
from evalstore.runs.exporting import is_export
from evalstore.runs.notes import DECISION, notes_in
from evalstore.runs.record import Run
from evalstore.runs.unfinished import unfinished
from evalstore.verify.files import check_export, check_report_file
from evalstore.verify.findings import Findings, Verification
from evalstore.verify.signatures import Signed, Trust, check_all_signatures, check_signatures, sign
from evalstore.verify.store import StoreCheck, require_sound, stored_scores_of
from evalstore_objects import DamagedObject, Hash, InputError


def verify_targets(
    project: OpenProject, targets: Sequence[str | Path], signers: PathLike | None, *, require_signature: bool
) -> Verification:
    """The whole store, or these runs, pins, report files, exports and bundles."""
    findings, trust = Findings(), _trust(project.root, signers, require_signature=require_signature)
    own_store, others = project.store, []
    for target in targets:
        if not is_bundle(Path(target)):
            others.append(target)
        elif store := check_bundle(Path(target), findings, trust):
            for pin in store.pins.entries():
                if own_store.pins.get(pin.name) not in (None, pin.target):
                    findings.fault(pin.name, f"it is not the {pin.name} of this store", "ask which one was released")
            # Files that are named beside a bundle are held to it, unless there is a store here.
            if not own_store.root.exists():
                project = OpenProject(project.root, store, project.config)
    if others or not targets:
        _verify_here(project, others, findings, trust)
    return findings.result()


def _trust(root: Path, signers: PathLike | None, *, require_signature: bool) -> Trust:
    allowed = signers or _from_git(root, "gpg.ssh.allowedSignersFile")
    is_there = bool(allowed) and os.path.isfile(allowed)
    if (signers or require_signature) and not is_there:
        named = f" {allowed}" if allowed else ""
        raise InputError(f"the allowed-signers file{named} was not found", "name it with --signers FILE")
    if is_there and Path(allowed).read_bytes().startswith((b"ssh-", b"ecdsa-", b"sk-")):
        raise InputError(
            f"{allowed} is a public key, not a list of allowed signers",
            f'name its owner: echo "NAME $(cat {allowed})" > allowed, then use --signers allowed',
        )
    return Trust(Path(allowed) if allowed else None, require_signature, is_named=bool(signers))


def _verify_here(project: OpenProject, targets: Sequence[str | Path], findings: Findings, trust: Trust) -> None:
    store = project.store
    check = StoreCheck(store, findings)
    if not targets:
        _check_store(project, check, findings)
        check_all_signatures(store, findings, trust)
        return
    roots: dict[str, tuple[Hash, str]] = {}
    for target in targets:
        try:
            roots |= _roots_of(project, target, findings)
        except DamagedObject as error:
            findings.fault(str(target), error.message, "restore it from a backup")
    runs = [Run(store.objects, name) for name, kind in roots.values() if kind == "run" and store.objects.is_whole(name)]
    decisions = [name for run in runs for name, reason in notes_in(store, run.id) if reason == DECISION]
    check.check(roots, [*stored_scores_of(store, {name for name, _ in roots.values()}), *decisions])
    for subject, (name, _) in roots.items():
        if store.runs.get(subject):
            check.check_binding(store.runs.log(subject)[0].name, name)
    check_signatures(store, roots, findings, trust)
    if trust.is_required:
        for target in targets:
            if str(target) not in roots:
                findings.fault(str(target), "it carries no signature", "ask for a bundle of the signed run or pin")


def _roots_of(project: OpenProject, target: str | Path, findings: Findings) -> dict[str, tuple[Hash, str]]:
    subject, path = str(target), Path(target)
    # What is on disk comes first: a name that hid an edited file would vouch for it.
    if is_export(path):
        check_export(project.store, path, findings)
        return {}
    if path.is_file():
        return check_report_file(project.store, path, findings)
    if pinned := project.store.pins.get(subject):
        return {subject: (pinned, "report")}
    if run := project.runs.find(subject):
        return {subject: (run, "run")}
    if path.is_dir():
        raise InputError(f"{path} is not an export: it has no run.json", "name a folder that `evalstore export` wrote")
    error = project.runs.unknown(subject)
    raise InputError(f"{subject!r} names no file, pin or run", error.hint)


def _check_store(project: OpenProject, check: StoreCheck, findings: Findings) -> None:
    """All of it, and what lies around its objects."""
    store, remembered = project.store, None
    with suppress(DamagedObject):  # `everything` finds it.
        remembered = project.cases.remembered()
    with meanwhile(lambda: project.in_scratch().cases.dataset().hash, len(remembered or ())) as read_afresh:
        check.everything()
        is_misremembered = remembered and read_afresh() != remembered.hash
    if not store.objects.exists() and store.objects.hashes():
        findings.fault(str(store.root / "format"), "the store's format file is missing", "restore it from a backup")
    for _, header in unfinished(store.journals):
        findings.skip(f"unfinished run of {header.system}", "it has no hashes to check until it finishes")
    if is_misremembered:
        problem = "the store's cached cases for this file differ from the file"
        findings.fault(", ".join(project.cases.config.paths), problem, "delete the store's cache folder")


def sign_name(project: OpenProject, name: str, key: PathLike | None) -> Signed:
    key = key or _from_git(project.root, "user.signingKey")
    if not key:
        raise InputError("there is no key to sign with", "name an SSH key with --key FILE")
    if pins := project.store.pins.log(name):
        name, target, kind = pins[0].name, pins[0].target, "report"
    else:
        run = project.runs.resolve(name)
        name, target, kind = run.id, run.hash, "run"
    require_sound(project.store, name, target, kind)
    return sign(project.store, name, target, Path(key).expanduser())


def _from_git(root: Path, key: str) -> str:
    return (git(root, "config", "--type=path", key) or "").strip()
