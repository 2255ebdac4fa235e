"""Whether the traces see all of an app's model calls, as far as its imports tell."""

import sys
from collections.abc import Mapping
from pathlib import Path

from evalstore.plugins import imports_in
from evalstore.systems.traces.libraries import FAILURES, OWN_SCOPES, has_instrumentation
from evalstore.systems.traces.spans import SpanRecord

# The instrumentation that sees each module's calls.
_SEEN_BY = {
    "openai": "openai",
    "anthropic": "anthropic",
    "langchain_openai": "openai",
    "langchain_anthropic": "anthropic",
    "langchain": "langchain",
    "langchain_core": "langchain",
    "langgraph": "langchain",
}
_OTHER_SDKS = frozenset(
    ("cohere", "google.genai", "google.generativeai", "groq", "litellm", "mistralai", "ollama", "together", "vertexai")
)
# Through these, an app may reach a model or anything else.
_OTHER_WAYS_OUT = frozenset(
    (
        *("aiohttp", "boto3", "grpc", "http.client", "httpx", "httpx2", "requests", "urllib.request", "urllib3"),
        *("concurrent.futures.ProcessPoolExecutor", "multiprocessing", "subprocess"),
    )
)
# The standard library's further ways to a server, a program or code that is named only when it runs.
_STANDARD_WAYS_OUT = frozenset(
    ("asyncio", "concurrent", "ctypes", "http", "importlib", "os", "socket", "ssl", "urllib", "xmlrpc")
)


class TraceCoverage:
    def __init__(self, files: Mapping[Path, bytes]) -> None:
        self._files = {path: source for path, source in files.items() if path.suffix == ".py"}
        sources = list(self._files.values())
        # Parsing takes time, and the other imports matter only beside one of these.
        if not any(name.encode() in source for source in sources for name in _SEEN_BY):
            sources = []
        names = {dotted for source in sources for level, dotted in imports_in(source) if not level}
        names |= {".".join(name.split(".")[:depth]) for name in names for depth in (1, 2)}
        self._libraries = {_SEEN_BY[name] for name in names & _SEEN_BY.keys()}
        self._sdks = names & {"openai", "anthropic"}
        self._other_sdks = sorted(names & _OTHER_SDKS)
        self._has_other_ways = bool(self._other_sdks or names & _OTHER_WAYS_OUT)

    def is_whole(self) -> bool:
        """Whether a trial in which no call was seen has made none."""
        calls_models = bool(self._libraries - {"langchain"})
        return calls_models and not self._has_other_ways and all(map(has_instrumentation, self._libraries))

    def is_self_contained(self) -> bool:
        """Whether it imports only its own modules and those of the standard library that reach no model."""
        own = set(map(str, self._files))
        harmless = (sys.stdlib_module_names - _STANDARD_WAYS_OUT - _OTHER_WAYS_OUT) | {"evalstore"}
        imports = (name for source in self._files.values() for level, name in imports_in(source) if not level)
        others = {name.partition(".")[0] for name in imports} - harmless
        return bool(own) and all(getattr(sys.modules.get(name), "__file__", None) in own for name in others)

    def unseen_in(self, records: list[SpanRecord]) -> str | None:
        """The SDKs whose calls may be missing beside these, unless the app has instrumentation of its own."""
        unseen = [sdk for sdk in sorted(self._sdks) if sdk in FAILURES or not has_instrumentation(sdk)]
        if not unseen and not self._other_sdks:
            return None
        from evalstore.systems.traces.model_calls import CALL_KINDS, kind_of  # Most runs have no spans.

        scopes = {record.scope for record in records if kind_of(record) in CALL_KINDS}
        return " and ".join(unseen + self._other_sdks) if scopes and scopes <= OWN_SCOPES else None

    def notices(self, owner: str) -> list[str]:
        found = []
        if missing := sorted(library for library in self._libraries if not has_instrumentation(library)):
            where = ", on Python 3.14 or earlier" if sys.version_info >= (3, 15) else ""
            found.append(
                f"{owner} imports {' and '.join(missing)}; to record its calls with their tokens and cost{where}: "
                "pip install 'evalstore[traces]'"
            )
        for library in sorted(self._libraries & FAILURES.keys()):
            found.append(f"the calls of {owner} through {library} cannot be recorded: {FAILURES[library]}")
        if self._other_sdks and self._libraries:
            found.append(
                f"{owner} imports {' and '.join(self._other_sdks)}, so its cost is unknown unless it has "
                "instrumentation for that, or returns a Response with its usage"
            )
        return found
