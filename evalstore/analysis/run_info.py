"""What is said about a run wherever it appears."""

from contextlib import suppress
from datetime import UTC, datetime

from msgspec import Struct

from evalstore.runs.record import CHAT_LOG, NO_ROW, TRACES, LogInfo, Origin, Run
from evalstore.text import counted, quoted, some
from evalstore_objects import Hash, canonical, hash_of


class RunInfo(Struct, frozen=True, kw_only=True):
    id: str
    hash: Hash
    system: str
    origin: Origin
    parent: str | None
    note: str | None
    model: str | None
    resolved_models: list[str]
    reused: int
    prompt: Hash | None
    code: Hash | None
    # For an agent: its harness with its version, the hash of its prompts and files together, and its sandbox.
    harness: str | None
    bundle: Hash | None
    sandbox: str | None
    split: str
    cases: int
    partial: bool
    repeats: int
    inputs_version: Hash
    started: str | None
    branch: str | None
    commit: str | None
    dirty: bool | None
    edited_while_running: list[str]
    log: LogInfo | None
    # For a log: why it is not all of its run, and which answers or scores it lacks.
    warnings: list[str]


def run_info(run: Run) -> RunInfo:
    record, settings, git = run.record, run.settings, run.record.git
    definition = settings.definition
    is_agent = "agent" in definition
    return RunInfo(
        harness=_harness(run) if is_agent else None,
        bundle=hash_of("bundle", canonical.encode(run.files.files)) if is_agent else None,
        sandbox=definition.get("sandbox", {}).get("kind"),
        id=run.id,
        hash=run.hash,
        system=settings.system,
        origin=settings.origin,
        parent=settings.parent,
        note=record.note,
        model=settings.model,
        resolved_models=record.resolved_models,
        reused=record.reused,
        prompt=settings.prompt,
        code=settings.code,
        split=record.split,
        cases=record.cases,
        partial=record.partial,
        repeats=settings.repeats,
        inputs_version=settings.inputs,
        started=settings.started or _in_utc(settings.log.started if settings.log else None),
        branch=git.branch if git else None,
        commit=git.commit if git else None,
        dirty=git.dirty if git else None,
        edited_while_running=record.edited_while_running,
        log=settings.log,
        warnings=_warnings(run),
    )


def _harness(run: Run) -> str | None:
    """With the version that was set, or else those that it reported."""
    definition = run.settings.definition
    versions = [definition.get("version")]
    if not versions[0] and "fingerprint" in run.outputs:
        versions = sorted(set(filter(None, run.outputs.column("fingerprint"))))
    return " ".join(filter(None, (definition.get("harness"), *versions))) or None


def _in_utc(time: str | None) -> str | None:
    """A log's time may be in its machine's zone, and lists show every run's in UTC."""
    with suppress(ValueError, OverflowError):
        if time and (parsed := datetime.fromisoformat(time)).utcoffset():
            return parsed.astimezone(UTC).isoformat()
    return time


def _warnings(run: Run) -> list[str]:
    log = run.settings.log
    if log is None:
        return []
    warnings = []
    if log.incomplete:
        warnings.append(f"incomplete: {' and '.join(log.incomplete)}")
    if "error" in run.outputs and all(errors := list(run.outputs.column("error"))):
        first = next((error for error in errors if error != NO_ROW), NO_ROW)
        warnings.append(f"unanswered: every trial ended in an error, such as {quoted(first)}")
    elif "scores" not in run.outputs and log.tool not in (CHAT_LOG, TRACES):
        warnings.append("unscored")
    if log.skipped:
        skips = [f"{name} skips {counted(count, 'answer')}" for name, count in log.skipped.items()]
        warnings.append(f"partly scored: {some(skips)}")
    return warnings
