"""Who vouches for a pin or a run. Signatures are SSH's, made and checked by ssh-keygen as git does it."""

import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from evalstore.process.programs import run_tool
from evalstore.store.store import Store
from evalstore.verify.findings import Findings, Signer
from evalstore.verify.reach import Reach, Signature
from evalstore_objects import DamagedObject, Hash, InputError, canonical

# Keeps a signature that was made for anything else, such as a commit, from passing for one of ours.
NAMESPACE = "evalstore"


class Trust(NamedTuple):
    """`signers` is the verifier's allowed-signers file. It `is_named` if they gave it, and not git's settings."""

    signers: Path | None = None
    is_required: bool = False
    is_named: bool = False


class Signed(Struct, frozen=True):
    name: str
    hash: Hash


def signatures_key(target: Hash) -> str:
    """Its signatures are notes under this name."""
    return f"signed-{target}"


def _statement(name: str, target: Hash) -> bytes:
    return canonical.encode({"hash": target, "name": name})


def _keygen(*arguments: str | Path, given: bytes = b"") -> "subprocess.CompletedProcess[bytes]":
    try:
        return run_tool(["ssh-keygen", "-Y", *arguments], stdin=given)
    except FileNotFoundError:
        raise InputError("signatures need ssh-keygen, which was not found", "install OpenSSH's client") from None


def sign(store: Store, name: str, target: Hash, key: Path) -> Signed:
    done = _keygen("sign", "-n", NAMESPACE, "-f", key, given=_statement(name, target))
    if done.returncode:
        raise InputError(
            f"{key} cannot sign: {done.stderr.decode(errors='replace').strip()}",
            "name a private SSH key, or a public one that your agent holds",
        )
    with store.objects.writing() as writer:
        stored = writer.save("signature", Signature(name, target, done.stdout.decode()))
        writer.flush()
        store.notes.append(signatures_key(target), stored, "signature")
    return Signed(name, target)


def check_signatures(store: Store, subjects: Mapping[str, tuple[Hash, str]], findings: Findings, trust: Trust) -> None:
    """A pin's signature must be for its name. Where one is required, a subject that a signed one reaches has it."""
    vouched, signed = set(), set()
    for subject, (target, kind) in subjects.items():
        for name in dict.fromkeys(entry.target for entry in store.notes.log(signatures_key(target))):
            try:
                signature = store.objects.load(name, "signature", Signature)
            except DamagedObject as error:
                findings.fault(subject, f"its signature is damaged: {error.problem}", "restore it, or sign again")
                continue
            is_pin = kind == "report" and store.pins.get(subject) == target
            if is_pin and signature.name.lower() != subject.lower():
                continue
            signed.add(subject)
            if _vouches(subject, signature, target, findings, trust):
                vouched.add(subject)
    if trust.is_required:
        _require_signatures(store, subjects, vouched, findings)
    elif trust.is_named:
        for subject in sorted(signed - vouched):
            problem = f"it is signed, but by no one in {trust.signers}"
            findings.fault(subject, problem, "do not trust it, or add its signer's key to that file")
        for subject in sorted(subjects.keys() - signed):
            findings.skip(subject, "it is not signed; --require-signature makes that a fault")


def _require_signatures(
    store: Store, subjects: Mapping[str, tuple[Hash, str]], vouched: set[str], findings: Findings
) -> None:
    reach = Reach(store.objects)
    # A run is spoken for by the pin that reaches it, whether that is signed or not.
    reach.read(target for subject, (target, kind) in subjects.items() if subject in vouched or kind == "report")
    for subject, (target, kind) in subjects.items():
        if subject not in vouched and not (kind == "run" and target in reach.kinds):
            findings.fault(
                subject, "no allowed signer has signed it", "ask its sender to sign it, with `evalstore sign`"
            )


def _vouches(subject: str, signature: Signature, target: Hash, findings: Findings, trust: Trust) -> bool:
    statement = _statement(signature.name, target)
    with tempfile.TemporaryDirectory(prefix="evalstore-") as folder:
        (file := Path(folder, "signature")).write_bytes(signature.signature.encode(errors="replace"))
        # This accepts any key, so it shows only that the signature is for this statement.
        if _keygen("check-novalidate", "-n", NAMESPACE, "-s", file, given=statement).returncode:
            findings.fault(
                subject, "it has a signature that does not match it", "do not trust it: it was changed after signing"
            )
            return False
        found = _keygen("find-principals", "-f", trust.signers, "-s", file).stdout if trust.signers else b""
        for signer in found.decode(errors="replace").splitlines():
            assert trust.signers
            if not _keygen(
                "verify", "-n", NAMESPACE, "-f", trust.signers, "-I", signer, "-s", file, given=statement
            ).returncode:
                findings.signers.append(Signer(subject, signer))
                return True
    reason = (
        f"its signer is not allowed by {trust.signers}"
        if trust.signers
        else "it is signed; to check the signature, list the signers you trust with --signers"
    )
    findings.skip(subject, reason)
    return False


def check_all_signatures(store: Store, findings: Findings, trust: Trust) -> None:
    """A signature is required of each pin, and checked on each run that has one."""
    with suppress(DamagedObject):  # It is among the faults already.
        pins = {entry.name: (entry.target, "report") for entry in store.pins.entries()}
        if trust.is_required and not pins:
            findings.fault("the store", "it has no pin, so nothing is signed", "name the run that must be signed")
        check_signatures(store, pins, findings, trust)
        signed = set(store.notes.keys())
        runs = {
            entry.name: (entry.target, "run")
            for entry in store.runs.entries()
            if signatures_key(entry.target) in signed
        }
        check_signatures(store, runs, findings, trust._replace(is_required=False))
