"""Puts OpenInference's instrumentation on the libraries that an app imports, once for the process.

Its instrumentors are singletons, which are the app's to use. So ours are made apart from them.
"""

import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache, partial
from importlib import import_module
from importlib.machinery import PathFinder
from types import ModuleType
from typing import Any
from weakref import WeakSet

from evalstore.systems.traces.importing import after_imports
from evalstore.systems.traces.openai_requests import trace_requests
from evalstore.systems.traces.trials import (
    PARENT_FINDERS,
    Parent,
    current_trace,
    follow_executors,
    follow_tasks,
    follow_threads,
    paying_trace,
)

_SCOPE = "openinference.instrumentation."
# The scopes of the instrumentation that is in place, and for each library that lacks it, why.
OWN_SCOPES: set[str] = set()
FAILURES: dict[str, str] = {}
_seen: set[ModuleType] = set()
_lock = threading.RLock()


def tracing_libraries() -> AbstractContextManager[None]:
    follow_threads()
    return after_imports(_ON_IMPORT, _on_import)


@cache
def has_instrumentation(library: str) -> bool:
    """Without importing any of it."""
    path = None
    for name in ("openinference", "instrumentation", library):
        spec = PathFinder.find_spec(name, path)
        if spec is None or not spec.submodule_search_locations:
            return False
        path = list(spec.submodule_search_locations)
    return True


def _on_import(module: ModuleType) -> None:
    if module in _seen:
        return
    _seen.add(module)
    library, instrument = _ON_IMPORT[module.__name__]
    if library is None:
        instrument(module)
    elif has_instrumentation(library):
        OWN_SCOPES.add(_SCOPE + library)
        follow_tasks()
        _attempt(library, partial(instrument, module))


def _attempt(library: str, step: Callable[[], Any]) -> Any:
    """A version that does not fit must not fail the app."""
    try:
        return step()
    except Exception as error:
        FAILURES[library] = " ".join(f"{type(error).__name__}: {error}".split())
        OWN_SCOPES.discard(_SCOPE + library)
        return None


def _recording() -> Any:
    # In this order, since importing OpenTelemetry leads back here.
    import_module("opentelemetry.trace")
    return import_module("evalstore.systems.traces.recording")


def _trace_api(module: ModuleType) -> None:
    recording = _recording()
    recording.follow_current_span()
    recording.record_spans_of(module.NoOpTracer, OWN_SCOPES)


def _trace_sdk(module: ModuleType) -> None:
    _recording().record_spans_of(module.Tracer, OWN_SCOPES)


def _trace_openai(openai: ModuleType) -> None:
    def wrappers() -> tuple[Any, Any]:
        tracer = _recording().TrialTracer(_SCOPE + "openai")
        requests = import_module(_SCOPE + "openai._request")
        return requests._Request(tracer=tracer, openai=openai), requests._AsyncRequest(tracer=tracer, openai=openai)

    trace_requests(openai, cache(partial(_attempt, "openai", wrappers)))


def _trace_anthropic(anthropic: ModuleType) -> None:
    tracer = _recording().TrialTracer(_SCOPE + "anthropic")
    instrumentor = object.__new__(import_module(_SCOPE + "anthropic").AnthropicInstrumentor)
    # The instrumentor hands its tracer to every wrapper in this set, so ours and the app's must not meet there.
    wrapper_class = import_module(_SCOPE + "anthropic._wrappers")._WithTracer
    others, wrapper_class._instances = wrapper_class._instances, WeakSet()
    try:
        instrumentor.instrument(raise_exception_on_conflict=True)
        for wrapper in wrapper_class._instances:
            wrapper._tracer = tracer
    finally:
        wrapper_class._instances = others


class _LangChainHandler:
    """LangChain asks this, as it would a context variable, for a handler to add to each run."""

    def get(self) -> Any:
        trace = paying_trace()
        if trace and trace.langchain is None and "langchain" not in FAILURES:
            handler = _attempt("langchain", partial(self._handler, trace))
            with _lock:
                trace.langchain = trace.langchain or handler
        return trace and trace.langchain

    @staticmethod
    def _handler(trace: Any) -> Any:
        tracer = _recording().TrialTracer(_SCOPE + "langchain", trace)
        handler = import_module(_SCOPE + "langchain._tracer").OpenInferenceTracer(tracer, False)
        handler.run_inline = True
        return handler


def _langchain_parent() -> Parent | None:
    """LangChain's spans are never OpenTelemetry's current one."""
    if not ((trace := current_trace()) and trace.langchain):
        return None
    config = sys.modules["langchain_core.runnables.config"].var_child_runnable_config.get() or {}
    span = trace.langchain.get_span(getattr(config.get("callbacks"), "parent_run_id", None))
    return getattr(span, "evalstore_parent", None)


def _trace_langchain(context: ModuleType) -> None:
    context.register_configure_hook(_LangChainHandler(), inheritable=True)
    PARENT_FINDERS.append(_langchain_parent)


# For each module: the instrumentation that it needs, and what to do with it.
_ON_IMPORT: dict[str, tuple[str | None, Callable[[ModuleType], None]]] = {
    "concurrent.futures.thread": (None, follow_executors),
    "opentelemetry.trace": (None, _trace_api),
    "opentelemetry.sdk.trace": (None, _trace_sdk),
    "openai": ("openai", _trace_openai),
    "anthropic": ("anthropic", _trace_anthropic),
    "langchain_core.tracers.context": ("langchain", _trace_langchain),
}
