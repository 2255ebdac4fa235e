from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar

from evalstore.cases.dataset import Dataset
from evalstore.scorers.checks import Unscorable
from evalstore.scorers.comparing import is_blank
from evalstore.scorers.exact import Exact
from evalstore.scorers.protocol import Reading, UnreadableOption
from evalstore.scorers.rule_scorer import RuleScorer
from evalstore.systems.system import System
from evalstore.text import excerpt, quoted, some
from evalstore.values import json_in, pick
from evalstore_objects import InputError, canonical


class Json(RuleScorer, frozen=True, kw_only=True):
    """The answer, or a code fence in it, is JSON. It fits `schema`, and its `fields` equal those of the label."""

    schema: dict[str, Any] | None = None
    fields: list[str] = []  # noqa: RUF012 (msgspec copies it)
    ignore_case: bool = False

    reading: ClassVar[Reading] = "answer"
    reads_whole_output: ClassVar[bool] = True

    def lacks_label(self, label: Any) -> bool:
        return bool(self.fields) and is_blank(label)

    @classmethod
    def read_options(cls, options: dict[str, Any], root: Path, read_system: Callable[[Any], System]) -> dict[str, Any]:
        file = options.get("schema")
        if not isinstance(file, str):
            return options
        try:
            return options | {"schema": canonical.decode((root / file).read_text("utf-8-sig").encode())}
        except (OSError, ValueError, RecursionError) as error:
            hint = "name a JSON file in the project, or write the schema as a table"
            raise UnreadableOption(f"the schema {file} cannot be read: {error}", hint) from None

    def validate(self, name: str, dataset: Dataset) -> None:
        """The schema is checked here and not on construction, since the validator is slow to import."""
        super().validate(name, dataset)
        try:
            if self.schema is not None:
                _validator(canonical.encode(self.schema))
        except ValueError as error:
            raise InputError(f"the scorer {name}: {error}", "correct the schema") from None

    def grade(self, answer: Any, label: Any) -> bool:
        return not self._problems(answer, label)

    def evidence(self, answer: Any, label: Any) -> str:
        holds = ["valid JSON"]
        if self.schema:
            holds.append("fits the schema")
        if self.fields:
            holds.append(f"{some(self.fields)} as expected")
        return "; ".join(self._problems(answer, label) or holds)

    def check_label(self, label: Any) -> None:
        self._wanted(label)

    def _wanted(self, label: Any) -> dict[str, Any]:
        try:
            return {path: pick(json_in(label), path) for path in self.fields}
        except (ValueError, LookupError):
            hint = "give the label every path in fields, or take that path out of fields"
            raise Unscorable(f"the expected value {quoted(label)} lacks one of {some(self.fields)}", hint) from None

    def _problems(self, answer: Any, label: Any) -> list[str]:
        wanted = self._wanted(label)
        try:
            value = json_in(answer)
        except ValueError as error:
            return [f"not valid JSON: {error}"]
        problems = [] if self.schema is None else _schema_problems(self.schema, value)
        exact = Exact(ignore_case=self.ignore_case)
        for path, expected in wanted.items():
            try:
                if not exact.grade(found := pick(value, path), expected):
                    problems.append(f"{path} is {quoted(found)}, expected {quoted(expected)}")
            except LookupError:
                problems.append(f"{path} is missing")
        return problems


def _schema_problems(schema: dict[str, Any], value: Any) -> list[str]:
    from referencing.exceptions import Unresolvable

    try:
        error = next(_validator(canonical.encode(schema)).iter_errors(value), None)
    except (Unresolvable, RecursionError) as failure:
        raise Unscorable(f"a $ref in the schema cannot be followed: {excerpt(str(failure))}") from None
    return [f"{error.json_path}: {excerpt(error.message, 120)}"] if error else []


@lru_cache(64)
def _validator(encoded: bytes) -> Any:
    import jsonschema
    from referencing import Registry

    schema = canonical.decode(encoded)
    kind = jsonschema.validators.validator_for(schema)
    try:
        kind.check_schema(schema)
    except jsonschema.SchemaError as error:
        raise ValueError(f"its schema is not valid at {error.json_path}: {excerpt(error.message, 120)}") from None
    # An empty registry fetches nothing.
    return kind(schema, registry=Registry())
