"""Starts a project from the user's own cases or log. What the file does not show is asked, or left to be added."""

import json
import shlex
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from evalstore.analysis.cases import describe_cases
from evalstore.cases.appending import APPENDABLE
from evalstore.cases.attaching import Attacher
from evalstore.cases.column_names import words
from evalstore.cases.conditions import ASSERTIONS, has_rules
from evalstore.cases.dataset import Dataset
from evalstore.cases.duplicates import PlacedCase, input_likeness, placed_cases
from evalstore.cases.fields import HOLDOUT
from evalstore.cases.guessing import Layout, fields_line, guess_layout
from evalstore.cases.loading import store_cases
from evalstore.cases.logged_chats import CONVERSATION
from evalstore.formats.source import Batch, Source
from evalstore.importers.production import as_sample
from evalstore.project.config import FILE_NAME
from evalstore.project.first_cases import FirstCases, read_first_cases
from evalstore.project.first_prompt import conversation_prompt, first_prompt
from evalstore.project.first_scorer import JUDGE, Proposal, literal, objection, proposals
from evalstore.project.new_project import Ask, FirstCase, NewProject, check_free, write_files
from evalstore.project.overrides import as_fields
from evalstore.project.project import Project
from evalstore.project.run_names import BASELINE
from evalstore.scorers.comparing import is_blank
from evalstore.store.attachments import Attachment
from evalstore.store.store import scratch_store
from evalstore.systems.calls import Question
from evalstore.systems.prompts import Prompt
from evalstore.systems.system import System, User
from evalstore.systems.users import first_questions, script_of
from evalstore.text import as_text, counted, quoted, some
from evalstore.values import Row
from evalstore_objects import InputError

_MODEL = "openai/gpt-5.4-mini"
_SYSTEM = f"""
[systems.candidate]
model = "{_MODEL}"  # or python = "app:answer", command = ["./answer.sh"], http = "URL"
"""
_GRADER = f'[systems.grader]\nmodel = "{_MODEL}"\n\n'
# Where `feedback` adds cases, since it rewrites no workbook.
_FEEDBACK = "feedback.jsonl"
_FEWEST_CONVERSATIONS = 10


def init_from(
    folder: Path, source: str, ask: Ask | None = None, sample: int | None = None, seed: int = 0
) -> NewProject:
    check_free(folder, [FILE_NAME])
    cases = read_first_cases(folder, source, as_sample(sample, seed))
    return _ProjectDraft(folder, cases, ask).write(source)


class _ProjectDraft:
    def __init__(self, folder: Path, cases: FirstCases, ask: Ask | None) -> None:
        self._folder, self._cases, self._ask = folder, cases, ask
        self._notes = list(cases.notes)
        self._todo: list[str] = []
        self._is_for_a_judge = False
        self._store = scratch_store()
        self._layout = self._settled_layout()
        # A log's cases stay as they are, so that its run is of the same cases.
        self._fields = {} if cases.is_log else self._layout.fields()

    def write(self, source: str) -> NewProject:
        cases, layout = self._cases, self._layout
        dataset, first, has_duplicates = self._load()
        self._notes += describe_cases(dataset, [], []).notes
        proposal, scorer_text = self._scorer(dataset)
        lettered = proposal.lettered if proposal and proposal is not JUDGE else True
        instruction = proposal.instruction if proposal else ""
        if layout.is_script:
            key, prompt = "system_prompt", conversation_prompt(layout)
        else:
            key, prompt = (
                "prompt",
                first_prompt(layout, self._fields.get("input", "input"), instruction, lettered=lettered),
            )
        settings = {key: next(iter(prompt))} if prompt else {}
        if cases.system_prompt and "system_prompt" not in settings:
            name = "system.md" if not (self._folder / "system.md").exists() else "system.logged.md"
            settings["system_prompt"], prompt = name, prompt | {name: literal(cases.system_prompt)}
        files = cases.files | {name: text.encode() for name, text in prompt.items()}
        paths = cases.paths
        can_append = Path(paths[-1]).suffix.lower() in APPENDABLE and not paths[-1].startswith("hf://")
        if not can_append and not (self._folder / _FEEDBACK).exists():
            paths, files[_FEEDBACK] = [*paths, _FEEDBACK], b""
        lines = ["[cases]", f"path = {json.dumps(paths if len(paths) > 1 else paths[0], ensure_ascii=False)}"]
        if self._fields:
            lines.append(fields_line(self._fields))
        if has_duplicates:
            lines.append("keep_duplicates = true")
        if cases.is_log and (cluster := _conversation_field(cases.rows)):
            name = json.dumps(cluster, ensure_ascii=False)
            lines.append(f"cluster = {name}  # requests of one conversation tend to fail together")
        system = _SYSTEM + "".join(f'{key} = "{name}"\n' for key, name in settings.items())
        if layout.is_script:
            system += f"user = {{ script = {json.dumps(layout.texts[-1], ensure_ascii=False)} }}\n"
        config = "\n".join(lines) + "\n" + system + scorer_text
        shown = self._first_case(dataset, first, settings, files)
        written = write_files(self._folder, {**files, **cases.attachments, FILE_NAME: config.encode()})
        # A log's attachments are named by their folder.
        written = list(
            dict.fromkeys(f"{Path(name).parent}/" if name in cases.attachments else name for name in written)
        )
        if cases.is_log:
            size, seed = cases.sample or (None, 0)
            Project(self._folder).import_run(source, BASELINE, sample=size, seed=seed)
            saved = f"the logged answers to {counted(len(dataset), 'case')}, as the run {BASELINE}"
            self._todo.append('before a new run, put your own app under [systems.candidate], as python = "app:answer"')
            # Those answers are paid for, so the first thing to learn is where they fail.
            step = f"evalstore {'judge' if self._is_for_a_judge else 'score'} {BASELINE}"
            return NewProject(str(self._folder), written, step, self._notes, shown, self._todo, saved)
        return NewProject(str(self._folder), written, "evalstore run --dry-run", self._notes, shown, self._todo)

    def _settled_layout(self) -> Layout:
        layout = guess_layout(self._cases.rows)
        if self._cases.is_log:
            label = "expected" if "expected" in layout.columns else None
            is_inside = all(path.partition(".")[0] in ("input", layout.chat) for path in layout.inputs)
            if layout.is_script and is_inside:
                script = layout.texts[-1].removeprefix("input.")
                columns = layout.columns | {script: layout.columns[layout.texts[-1]]}
                return Layout(columns=columns, texts=[script], label=label, is_script=True)
            if layout.inputs and is_inside and not layout.chat:
                return replace(layout, label=label, others=[])
            chat = "input" if layout.chat in ("input", "input[:-1]") else layout.chat
            columns = {"input": [None]} | layout.columns
            system = layout.system if (chat, layout.system) == ("input.messages", "input.system") else None
            return Layout(columns=columns, chat=chat, system=system, texts=[] if chat else ["input"], label=label)
        if not layout.texts and not layout.chat:
            found = some(list(map(quoted, layout.columns)), 12)
            raise InputError(
                f"no column of {self._cases.paths[0]} looks like an input; it has {found}",
                'name the column that holds the questions "input", and fill it in',
            )
        if not layout.is_input_named and layout.others and self._ask:
            offered = [layout.texts[-1], *layout.others]
            question = offered.pop(self._ask("Which column is the input?", self._with_examples(layout, offered)))
            label = None if layout.label == question else layout.label
            layout = replace(
                layout,
                texts=[*layout.texts[:-1], question],
                others=offered,
                label=label,
                is_script=layout.is_script and question == layout.texts[-1],
            )
        elif not layout.is_input_named:
            self._notes.append(f"no column is named as an input, so {quoted(layout.texts[-1])} was taken for it")
        if not layout.label and layout.others and self._ask:
            offered = [*self._with_examples(layout, layout.others), "none of them"]
            layout.label = [*layout.others, None][self._ask("Which column holds the right answer?", offered)]
        if layout.is_script:
            self._notes.append("each case is a conversation, whose last reply is the output")
            unnamed = [path for path in layout.inputs if path != layout.texts[-1] and not path.isidentifier()]
            layout = replace(
                layout,
                texts=[path for path in layout.texts if path not in unnamed],
                choices=[path for path in layout.choices if path not in unnamed],
                system=None if layout.system in unnamed else layout.system,
                history=None,
                others=[*layout.others, *dict.fromkeys(filter(None, [*unnamed, layout.history]))],
            )
        if fields := layout.fields():
            self._notes.append(f"the columns are a guess: {fields_line(fields)}")
        if unsent := [quoted(path) for path in layout.others if layout.label not in (path, f"{path}[-1]")]:
            self._notes.append(f"not sent to the system: {some(unsent, 12)}; add any that it needs to fields.input")
        if "output" in layout.others:
            command = shlex.join(["evalstore", "import", self._cases.paths[0], "--as", BASELINE])
            self._notes.append(f'to score the column "output" as the baseline: {command}')
        return layout

    @staticmethod
    def _with_examples(layout: Layout, paths: list[str]) -> list[str]:
        return [f"{path}, such as {quoted(next(filter(None, layout.columns[path]), ''))}" for path in paths]

    def _load(self) -> tuple[Dataset, PlacedCase, bool]:
        """The cases as the project will read them, the file's first, and whether any are repeated."""
        cases, fields = self._cases, as_fields(self._fields)
        layout = self._layout
        asked = layout.columns[layout.chat.partition("[")[0] if layout.chat else layout.texts[-1]]
        others = [layout.columns[path] for path in layout.texts]
        empty = [row for row, own in enumerate(zip(asked, *others, strict=True)) if all(map(is_blank, own))]
        if cases.is_log:
            empty = []
        if empty:
            self._todo.append(f"fill in or remove the {counted(len(empty), 'row')} with no input: {cases.at(empty)}")
        sources = list(_sources_without(cases, set(empty)))
        with self._store.objects.writing() as writer:
            attacher = Attacher(writer, self._folder, [])
            attacher.files |= {path: writer.put("file", content) for path, content in cases.attachments.items()}
            placed = list(placed_cases(sources, fields, attacher))
            has_duplicates = self._note_duplicates(placed)
            name = store_cases(writer, sources, fields, {}, attacher, keep_duplicates=True)
        first = next((case for case in placed if case.split != HOLDOUT), placed[0])
        return Dataset(self._store.objects, name), first, has_duplicates

    def _note_duplicates(self, placed: list[PlacedCase]) -> bool:
        """Gives whether the project must be told to keep them."""
        by_id: dict[str, PlacedCase] = {}
        by_input: dict[Any, PlacedCase] = {}
        repeats, must_keep = [], False
        for case in placed:
            same_id, same_input = by_id.setdefault(case.id, case), by_input.setdefault(input_likeness(case.input), case)
            must_keep = must_keep or same_id is not case or same_input.split != case.split
            if same_id is not case or same_input is not case:
                earlier, part = (same_input, "") if same_input is not case else (same_id, "the id of ")
                repeats.append(f"{case.seen_from(placed[0])} repeats {part}{earlier.seen_from(case)}")
        # Users do ask the same thing, so in a log that is nothing to mend.
        if repeats and self._cases.is_log:
            self._notes.append(f"an earlier input comes again in {counted(len(repeats), 'case')}; all are kept")
        elif repeats:
            self._notes.append(f"{counted(len(repeats), 'duplicate')}, each kept as a case: {some(repeats, 20)}")
        return must_keep

    def _scorer(self, dataset: Dataset) -> tuple[Proposal | None, str]:
        """The scorer that the prompt is written for, and the text for evalstore.toml."""
        layout, rows = self._layout, self._cases.rows
        ruled = [flag for chunk in dataset.table.chunks(dataset.columns) for flag in has_rules(chunk)]
        if all(ruled) and (not layout.label or ASSERTIONS in dataset.table):
            self._notes.append("each case is scored by its own rules")
            return None, ""
        if not layout.label:
            if layout.others:
                line = fields_line(self._fields | {"expected": layout.others[0]})
                self._todo.append(f"if a column holds the right answer, name it under [cases], as in: {line}")
            self._todo.append(f"add a scorer that needs no labels: uncomment the judge in {FILE_NAME}, or write rules")
            self._is_for_a_judge = True
            rubric, meaning = ("goal", "the user's goal met") if layout.is_script else ("helpfulness", "it helpful")
            judge = JUDGE._replace(options=JUDGE.options | {"rubric": rubric}, meaning=f"a model finds {meaning}")
            return None, _commented(judge)
        labels = [None if is_blank(label) or label == [] else label for label in layout.columns[layout.label]]
        offered, needs_person = proposals(layout, labels, self._choices_field())
        objections = []
        sound = []
        for proposal in offered:
            if problem := objection(proposal, dataset):
                objections.append(problem)
            else:
                sound.append(proposal)
                if not needs_person:
                    break
        chosen = sound[0] if sound and not needs_person else self._asked_for(sound or [JUDGE])
        unlabelled = sum(
            label is None and not own for label, own in zip(dataset.values("expected"), ruled, strict=True)
        )
        if unlabelled:
            places = self._cases.at([row for row in range(len(rows)) if labels[row] is None])
            self._todo.append(f"fill in or remove the {counted(unlabelled, 'case')} with no label: {places}")
        if chosen and not unlabelled:
            self._notes.append(f"the scorer is {chosen.options['type']}: {chosen.meaning}")
            return chosen, f"\n{_table(chosen)}"
        if not sound:
            self._notes += objections[:1]
        if not chosen and offered[0].doubt:
            self._notes.append(offered[0].doubt)
        left = [chosen] if chosen else sound or [offered[0], JUDGE]
        ways = (f'type = "{each.options["type"]}" ({each.meaning})' for each in left)
        self._todo.append(f"add a scorer. {FILE_NAME} has, commented out, {' or '.join(ways)}")
        return chosen or (left[0] if left[0].lettered else None), "".join(map(_commented, left))

    def _asked_for(self, offered: list[Proposal]) -> Proposal | None:
        if not self._ask:
            return None
        answers = [*(f"{each.options['type']}: {each.meaning}" for each in offered), "decide later"]
        return [*offered, None][self._ask("When is an answer right?", answers)]

    def _choices_field(self) -> str | None:
        """Where a stored case lists its choices."""
        if len(self._layout.choices) != 1:
            return None
        [path], field = self._layout.choices, self._fields.get("input", "input")
        if not isinstance(next(filter(None, self._layout.columns[path]), None), list | dict):
            return None
        if isinstance(field, str):
            return "input" + path.removeprefix(field)
        # A column that is only reached into stays a field of the case.
        if "." in path or "[" in path:
            return f"original_{path}" if path.casefold().startswith("input.") else path
        return f"input.{path}"

    def _first_case(
        self, dataset: Dataset, first: PlacedCase, settings: dict[str, str], files: dict[str, bytes]
    ) -> FirstCase:
        case = dataset.case(first.id) or {}
        user = User(script=self._layout.texts[-1]) if self._layout.is_script else None
        system = System(
            model=_MODEL, prompt=settings.get("prompt"), system_prompt=settings.get("system_prompt"), user=user
        )
        question, later = Question(first.id, 1, case.get("input"), ""), []
        if user:
            later = [{"role": "user", "content": text} for text in script_of(user, question)[1:]]
            question, _ = first_questions(system, question)
        messages = Prompt(system, files, self._store.objects).messages(question) + later
        return FirstCase(first.id, [(each["role"], _shown(each)) for each in messages], case.get("expected"))


def _conversation_field(rows: list[Row]) -> str | None:
    """The one that some requests share. An id with few values is more likely a server's than a conversation's."""
    for name in dict.fromkeys(name for row in rows for name in row):
        if CONVERSATION.fullmatch(words(name)):
            ids = [row[name] for row in rows if type(row.get(name)) in (str, int) and row[name] != ""]
            if _FEWEST_CONVERSATIONS <= len(set(ids)) < len(ids):
                return name
    return None


def _shown(message: dict[str, Any]) -> str:
    content = message.get("content") or message.get("tool_calls") or ""
    parts = content if isinstance(content, list) else [content]
    return "\n".join(f"[{part.path}]" if isinstance(part, Attachment) else as_text(part) for part in parts)


def _sources_without(cases: FirstCases, left_out: set[int]) -> Iterator[Source]:
    start = 0
    for source, batch in cases.batches:
        kept = [at for at in range(len(batch.rows)) if start + at not in left_out]
        start += len(batch.rows)
        rest = Batch([batch.rows[at] for at in kept], [batch.places[at] for at in kept])
        yield source._replace(batches=partial(iter, [rest]))


def _table(proposal: Proposal) -> str:
    return (_GRADER if proposal.options["type"] == "judge" else "") + proposal.table()


def _commented(proposal: Proposal) -> str:
    lines = [f"# Right if {proposal.meaning}:", *_table(proposal).splitlines()]
    return "\n" + "".join(f"# {line}".rstrip() + "\n" for line in lines)
