"""The error base of all four packages."""


class EvalstoreError(Exception):
    """A failure that the user can act on: what is wrong, what to do, and the exit status that it stands for."""

    status = 2

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}\nhint: {self.hint}" if self.hint else self.message


class InputError(EvalstoreError):
    """Bad usage or bad input."""


class DamagedObject(EvalstoreError):
    """Stored bytes that are not what their name promises."""

    def __init__(self, subject: str, problem: str) -> None:
        super().__init__(
            f"{subject}: {problem}", "run `evalstore verify` to see what this affects and how to repair it"
        )
        self.subject = subject
        self.problem = problem


class MissingObject(DamagedObject):
    def __init__(self, subject: str) -> None:
        super().__init__(subject, "the object is missing")
