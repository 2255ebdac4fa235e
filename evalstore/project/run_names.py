"""What a RUN argument names, and which runs a command takes without one."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from evalstore.formats.source import split_part
from evalstore.project.config import Config
from evalstore.project.path_runs import PathRuns
from evalstore.runs.record import Run, newest_runs
from evalstore.store.store import Store
from evalstore.text import some, suggestion
from evalstore_objects import Hash, InputError
from evalstore_refs import RefName

BASELINE = "baseline"
CANDIDATE = "candidate"
MIN_PREFIX = 4
_ID_DIGITS = 12


class RunNames:
    """`default_runs` gives the baseline and the candidate that stand in where no ref names them, if any do."""

    def __init__(
        self, root: Path, store: Store, config: Config, paths: PathRuns, default_runs: Callable[[], Sequence[str]]
    ) -> None:
        self._root, self._store, self._config, self._paths = root, store, config, paths
        self._default_runs = default_runs
        self._imported: dict[str, Hash] = {}

    def is_path(self, text: str) -> bool:
        """A name in the store comes first, and a folder that is named like a system or a branch is not a log."""
        if len(text) >= 1000 or not os.path.lexists(text.partition("#")[0] or text):
            return False
        if self._store.refs.get(text) or self._store.runs.get(text) or text in self._config.systems:
            return False
        path = split_part(Path(text))[0]
        return not path.is_dir() or not RefName.allows(text) or text.endswith("/") or self._paths.holds_logs(path)

    def resolve(self, text: str) -> Run:
        """A path is imported, once."""
        if self.is_path(text) and text not in self._imported:
            self._imported[text] = self._paths.import_run(Path(text)).hash
        name = self._imported.get(text) or self.find(text)
        if name is None:
            raise self.unknown(text)
        return Run(self._store.objects, name)

    def resolve_all(self, texts: Iterable[str]) -> list[Run]:
        return list(map(self.resolve, texts))

    def find(self, text: str) -> Hash | None:
        """A ref, a revision, a run ID, a unique prefix of an ID or a hash, or a git commit, in that order."""
        store = self._store
        if found := store.refs.resolve(text) or store.runs.get(text):
            return found
        # A system that has no ref yet must not be mistaken for a try whose ID starts with its name.
        if text in self._config.systems:
            return None
        matches = self._by_prefix(text.lower())
        if len(matches) > 1:
            ids = sorted(Run(store.objects, name).id for name in matches)
            raise InputError(f"{text} matches several runs: {some(ids)}", "type more of its characters")
        return matches.pop() if matches else self._by_commit(text)

    def _by_prefix(self, prefix: str) -> set[Hash]:
        if len(prefix) < MIN_PREFIX:
            return set()
        store, ids = self._store, self._store.runs.keys()
        keys = [key for key in ids if key.startswith(prefix) or key[-_ID_DIGITS:].startswith(prefix)]
        matches = set(filter(None, map(store.runs.get, keys)))
        if re.fullmatch(r"[0-9a-f]+", prefix):
            matches.update(name for name in store.objects.hashes(prefix) if store.objects.read(name)[0] == "run")
        return matches

    def _by_commit(self, text: str) -> Hash | None:
        from evalstore.process.git import git_commit  # Brings subprocess, which is slow to import.

        commit = git_commit(self._root, text)
        if commit is None:
            return None
        from evalstore.project.commit_runs import run_at_commit  # Few commands need it.

        if run := run_at_commit(self._root, commit, (run for run, _ in newest_runs(self._store))):
            return run.hash
        raise InputError(
            f"no run has the files of {text} ({commit[:12]})",
            f"make one with: evalstore run --at {commit[:12]} --as NAME",
        )

    def unknown(self, text: str) -> InputError:
        """The error for a name that `find` does not know."""
        if text in self._config.systems:
            from evalstore.runs.resuming import resume_command  # Brings the runner, which reading has no need of.
            from evalstore.runs.unfinished import newest_unfinished

            if stopped := newest_unfinished(self._store, text):
                return InputError(f"the run of {text} is unfinished", resume_command([text], stopped.selection))
            others = f"; the runs that you can name are: {some(refs)}" if (refs := self._store.refs.keys()) else ""
            return InputError(f"{text} has not been run yet{others}", f"evalstore run {text}")
        if self._store.pins.get(text):
            return InputError(f"{text} is a pinned report, not a run", f"read it with: evalstore cat {text}")
        hint = suggestion(text, self._store.refs.keys(), "refs")
        return InputError(f"{text!r} names no ref, run, git commit or file", hint)

    def each_named(self, names: Sequence[str]) -> list[str]:
        """With a name for each run, in place of a log that holds several."""
        return [own for name in names for own in (self._paths.names_in(name) if self.is_path(name) else [name])]

    def like_pairs(self, names: Sequence[str]) -> list[tuple[str, str]]:
        """The comparisons that the last two names stand for, or a lone log or folder does."""
        last = names[-2:]
        if len(last) == 2 and len(self.each_named(last)) == 2:
            return [(last[0], last[1])]
        if not last or not all(map(self.is_path, last)):
            return []
        return self._paths.pairs_in(last[0] if last[1:] else None, last[-1])

    def _pair_in_logs(self, baseline: str | None, candidate: str) -> tuple[str, str] | None:
        """None unless the names are paths, and one of them holds several runs."""
        names = [candidate] if baseline is None else [baseline, candidate]
        if not all(map(self.is_path, names)) or len(self.each_named(names)) == len(names):
            return None
        return self._paths.only_pair(baseline, candidate)

    def default_candidate(self) -> str:
        """`candidate`, or the only system, or the only ref beside the baseline."""
        refs, systems = self._store.refs.keys(), list(self._config.candidates)
        if CANDIDATE in refs:
            return CANDIDATE
        for names in (
            [name for name in systems if name != BASELINE],
            [name for name in refs if name != BASELINE],
            refs,
        ):
            if len(names) == 1:
                return names[0]
        if refs:
            raise InputError(
                f"there is no ref named {CANDIDATE}, and several others: {some(refs)}", "name the run that you mean"
            )
        if default := self._default_runs():
            return default[-1]
        raise InputError("there are no runs yet", " ".join(["evalstore run", *systems[:2]]))

    def default_baseline(self, candidate: str) -> str | None:
        """`baseline`, or else the candidate's run before this one."""
        if (default := self._default_runs()) and candidate == default[-1]:
            return default[0]
        if candidate.lower() != BASELINE and self._store.refs.get(BASELINE):
            return BASELINE
        return f"{candidate}~1" if len(self._store.refs.log(candidate)) > 1 else None

    def default_pair(self, baseline: str | None, candidate: str | None) -> tuple[str, str]:
        """A lone argument is the candidate."""
        if baseline is not None and candidate is not None:
            return self._pair_in_logs(baseline, candidate) or (baseline, candidate)
        candidate = candidate or baseline or self.default_candidate()
        if pair := self._pair_in_logs(None, candidate):
            return pair
        self.resolve(candidate)
        baseline = self.default_baseline(candidate)
        if baseline is None:
            raise InputError(
                f"there is nothing to compare {candidate} with: no {BASELINE}, and no earlier run",
                f"make this run the baseline with `evalstore ref {BASELINE} {candidate}`, then edit and run again",
            )
        return baseline, candidate

    def gated(self, baseline: str | None, candidate: str | None) -> list[str]:
        """A lone run stands alone. With none, it is the candidate against `baseline`, or alone while there is none."""
        if baseline or candidate:
            names = list(filter(None, (baseline, candidate)))
            return list(self._pair_in_logs(names[0] if names[1:] else None, names[-1]) or names)
        candidate = self.default_candidate()
        if candidate in self._default_runs():
            return list(self._default_runs())
        return [BASELINE, candidate] if candidate != BASELINE and self._store.refs.get(BASELINE) else [candidate]

    def usual(self) -> list[str]:
        """The runs that a bare `diff` would compare, as far as they exist; where that is unclear, every ref."""
        refs = self._store.refs.keys()
        try:
            candidate = self.default_candidate()
        except InputError:
            return refs
        if not self._store.refs.get(candidate):
            return refs or list(self._default_runs())
        return list(filter(None, (self.default_baseline(candidate), candidate)))
