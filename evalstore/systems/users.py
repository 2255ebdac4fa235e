"""The user's side of a conversation: a script, or what a simulator is told and how it says that it is done."""

import re
from collections.abc import Mapping

from msgspec.structs import replace

from evalstore.formats.paths import structured
from evalstore.systems.calls import Question, Turn
from evalstore.systems.system import System, User
from evalstore.text import as_text, quoted, some, suggestion
from evalstore.values import Row
from evalstore_objects import InputError

BRIEFING = (
    "You are a user who is chatting with an assistant, to reach the goal that is described below. "
    "Write only what that user would type, in your own words and one short message at a time. "
    "Never act as the assistant, never quote the description, and make up no facts that it lacks. "
    "Once the assistant has met the goal, or plainly cannot, reply with only [DONE]."
)
# The system under test did not say this. Asked in any other way, small models recite their description.
_GREETING = "Hello! How can I help you?"
# Not even a template that names them gets these.
_USERS_OWN_FIELDS = ("goal", "persona")
# "Done." is what a user says after "please restart it", so without brackets only capitals count.
_MARKED = r"(?:(?:[\[<{(]{1,3}|#{2,3}) ?(?i:done) ?(?:[\]>})]{1,3}|#{2,3})|\*\*DONE\*\*)"
_QUOTES = r"[*_`\"']{0,4}"
_SENTENCE_START = r"(?:^|(?<=[\n.!?:,–—]))[ \t]{0,8}"
_ANY_MARKER = re.compile(rf"{_MARKED}|(?<![A-Z])DONE(?![A-Z])")
# It opens a sentence or ends the message. A bare DONE is a whole sentence, as it is not in "I want this DONE".
_ENDING = re.compile(
    rf"{_SENTENCE_START}{_QUOTES}(?:{_MARKED}|DONE(?={_QUOTES} ?(?:[.!\n]|\Z))){_QUOTES}[.!]?"
    rf"|{_QUOTES}{_MARKED}[\W_]{{0,12}}\Z"
)


def with_simulator(name: str, system: System, systems: Mapping[str, System]) -> System:
    """The system, with the definition of its simulator in place of that one's name."""
    user = system.user
    if user is None or not isinstance(user.system, str):
        return system
    if user.system not in systems:
        problem = f"the system {name}: there is no system {quoted(user.system)} to play its user"
        raise InputError(problem, suggestion(user.system, systems, "systems"))
    try:
        return replace(system, user=User(system=systems[user.system], max_turns=user.max_turns))
    except ValueError as error:
        raise InputError(f"the system {name}: {error}", "name another system as its user.system") from None


def script_of(user: User, question: Question) -> list[str]:
    """The user's messages. An input that is a list is the script itself."""
    given, case = question.input, f"the case {quoted(question.case)}"
    if isinstance(given, dict) and user.script not in given:
        hint = f"its input has {some(list(map(quoted, given)), 12) or 'no fields'}; see fields.input under [cases]"
        raise InputError(f"{case} has no script: its input lacks the field {quoted(user.script)}", hint)
    # A table's cell holds a list as JSON text.
    turns = structured(given[user.script] if isinstance(given, dict) else given)
    hint = f'write the user\'s messages as a list of texts, as in "{user.script}": ["Hello", "Thanks"]'
    if not isinstance(turns, list) or not turns:
        raise InputError(f"{case} has {quoted(turns)} where its script belongs", hint)
    script = []
    for number, turn in enumerate(turns, 1):
        is_message = isinstance(turn, dict) and turn.keys() == {"role", "content"} and turn["role"] == "user"
        text = turn["content"] if is_message else turn
        if not isinstance(text, str) or not text.strip():
            raise InputError(f"{case}: turn {number} of its script is {quoted(turn)}, not a user's message", hint)
        script.append(text)
    return script[: user.max_turns]


def systems_turn(system: System, question: Question, conversation: str) -> Turn:
    """The system under test gets a field of the input only by asking for it, and never one of the user's."""
    assert system.user
    fields = question.input if isinstance(question.input, dict) else {}
    hidden = (system.user.script, system.tool_results, "input", *_USERS_OWN_FIELDS)
    shown = {key: value for key, value in fields.items() if key not in hidden and key.lower() not in hidden}
    return Turn(conversation, shown, is_simulated=False)


def simulators_turn(system: System, question: Question, conversation: str) -> Turn:
    """A user does not know what the system's tools will find."""
    given = question.input
    if isinstance(given, dict):
        given = {key: value for key, value in given.items() if key != system.tool_results}
    return Turn(conversation, given, is_simulated=True)


def first_questions(system: System, question: Question) -> tuple[Question, Question | None]:
    """What the system and its simulator, if any, are asked first. Raises InputError for a bad script."""
    assert system.user
    text, users = "(the simulated user's first message)", None
    if system.simulator:
        turn = simulators_turn(system, question, "ID-user")
        users = question._replace(input=briefing(turn), turn=turn)
    else:
        text = script_of(system.user, question)[0]
    chat = [{"role": "user", "content": text}]
    return question._replace(input=chat, turn=systems_turn(system, question, "ID")), users


def briefing(turn: Turn) -> list[Row]:
    """How a simulator's chat begins."""
    lines = [as_text(turn.input)]
    if isinstance(turn.input, dict):
        lines = [f"Your {key}: {as_text(value)}" for key, value in turn.input.items()]
    instructions = "\n".join([BRIEFING, "", *lines])
    return [{"role": "system", "content": instructions}, {"role": "user", "content": _GREETING}]


def for_simulator(reply: str) -> str:
    """A reply without the marker, so that a simulator that repeats it does not end the conversation."""
    return _ANY_MARKER.sub("finished", reply) if reply.strip() else "(no reply)"


def read_user(text: str) -> tuple[str, bool]:
    """A simulator's message without the marker, and whether the simulator is done."""
    words, markers = _ENDING.subn("", text.strip())
    if markers and not any(map(str.isalnum, words)):
        words = ""
    return words.strip(), bool(markers) or not words
