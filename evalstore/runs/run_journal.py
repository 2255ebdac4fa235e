"""The journal of a run, which is kept until all that has been asked of it is sealed."""

import os
from contextlib import ExitStack, closing

from msgspec.structs import replace

from evalstore.runner.journal import Journal
from evalstore.runs.plan import Plan
from evalstore.runs.provenance import git_state, now
from evalstore.runs.record import Git
from evalstore.runs.scope import Scope
from evalstore.runs.unfinished import RunHeader, Selection
from evalstore.store.store import Store
from evalstore.systems.watching.packages import current_environment


class RunJournal:
    """A resume may ask for other cases or fewer repeats. The header lists each selection that is still unfinished."""

    def __init__(self, store: Store, plan: Plan) -> None:
        self._plan = plan
        # The selections that the plan's run will leave unfinished.
        self._left: list[Selection] = []
        if plan.earlier is None:
            self.header = replace(_header(store, plan), selection=plan.owed)
            if plan.owed != plan.selection:
                self.header = self._with_plan()
            path = store.journals / f"{self.header.system}-{os.urandom(6).hex()}.jsonl"
            self.journal = Journal.create(path, self.header)
            return
        self.header = plan.earlier.header
        with ExitStack() as unless_opened, ExitStack() as joining:
            self.journal = unless_opened.enter_context(closing(Journal(plan.earlier.path)))
            joined = [joining.enter_context(closing(Journal(each.path))) for each in plan.joined]
            header = self._with_plan() if plan.is_changed or self.header.others else self.header
            if header != self.header or joined:
                self.journal.rewrite(header, joined)
                self.header = header
            unless_opened.pop_all()

    def _with_plan(self) -> RunHeader:
        plan = self._plan
        own = Scope(plan.asked, plan.split, plan.repeats)
        self._left = plan.left_unfinished(self.header.selections)
        if any(plan.scope_of(each).covers(own) for each in self._left):
            return self._listing(self._left)
        return self._listing([*self._left, plan.selection])

    def _listing(self, selections: list[Selection]) -> RunHeader:
        asked, split, repeats = self._plan.scope_of(selections[0])
        return replace(
            self.header, selection=selections[0], others=selections[1:], split=split, trials=sum(asked) * repeats
        )

    def finish(self) -> None:
        """For when the plan's run is sealed."""
        if not self._left:
            self.journal.remove()
        elif (header := self._listing(self._left)) != self.header:
            self.journal.rewrite(header)

    def close(self) -> None:
        self.journal.close()


def _header(store: Store, plan: Plan) -> RunHeader:
    loaded = plan.loaded
    with store.objects.writing() as writer:
        environment = writer.save("environment", current_environment())
    files = [path for path in loaded.prompt.files | loaded.code.stored() if path[0] != "<"]
    return RunHeader(
        system=loaded.name,
        started=now(),
        definition=loaded.definition,
        prompt=loaded.prompt,
        code=loaded.code,
        environment=environment,
        git=Git(at, None, False) if (at := plan.selection.at) else git_state(loaded.root, files),
        selection=plan.selection,
        split=plan.split,
        trials=plan.total,
        records_reads=True,
    )
