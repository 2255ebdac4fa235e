"""Stands before the openai SDK's requests, so that its instrumentation is imported only when a trial makes one."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from evalstore.systems.traces.trials import IN_FLIGHT


def trace_requests(openai: Any, tracing: Callable[[], tuple[Any, Any] | None]) -> None:
    """`tracing` gives the wrappers for a plain and an async request, or None if there are none."""
    request, async_request = openai.OpenAI.request, openai.AsyncOpenAI.request

    @wraps(request)
    def traced(client: Any, *arguments: Any, **options: Any) -> Any:
        if IN_FLIGHT and (wrappers := tracing()):
            return wrappers[0](request.__get__(client), client, arguments, options)
        return request(client, *arguments, **options)

    @wraps(async_request)
    async def traced_async(client: Any, *arguments: Any, **options: Any) -> Any:
        if IN_FLIGHT and (wrappers := tracing()):
            return await wrappers[1](async_request.__get__(client), client, arguments, options)
        return await async_request(client, *arguments, **options)

    openai.OpenAI.request, openai.AsyncOpenAI.request = traced, traced_async
