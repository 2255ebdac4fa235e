"""What pydantic's `Field` says of a tool's parameter: its default, its description and the limits on its value."""

from collections.abc import Callable
from inspect import Parameter
from typing import Annotated, Any, get_args, get_origin

from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo


class PydanticField:
    """Raises TypeError for a type that pydantic cannot check."""

    def __init__(self, hint: Any, default: Any) -> None:
        field = FieldInfo.from_annotation(hint)
        if default is not Parameter.empty:
            field = FieldInfo.from_annotated_attribute(hint, default)
        self.description = field.description
        self.default: Callable[[], Any] | None = None
        if not field.is_required():
            self.default = lambda: field.get_default(call_default_factory=True)
        self.may_be_none = field.default is None
        self.schema: dict[str, Any] | None = None
        if limits := [note for note in field.metadata if not isinstance(note, str)]:
            bare = get_args(hint)[0] if get_origin(hint) is Annotated else hint
            limited: Any = Annotated[bare, *limits]
            try:
                self._adapter: TypeAdapter[Any] = TypeAdapter(limited | None if self.may_be_none else limited)
                self.schema = self._adapter.json_schema()
            except PydanticUserError as error:
                raise TypeError(str(error)) from None

    def checked(self, value: Any) -> Any:
        """For a field that has a `schema`. Raises ValueError."""
        try:
            return self._adapter.validate_python(value)
        except ValidationError as error:
            raise ValueError("; ".join(each["msg"] for each in error.errors())) from None
