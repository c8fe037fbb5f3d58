"""Gives each call a span with the code attributes of OpenTelemetry's semantic conventions."""

import os
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from opentelemetry import trace
from opentelemetry.semconv.attributes.code_attributes import CODE_FILE_PATH, CODE_FUNCTION_NAME, CODE_LINE_NUMBER

EXPORT = os.environ.get("SPANS")

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def traced(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    if not EXPORT:
        return function
    attributes: dict[str, str | int] = {
        CODE_FUNCTION_NAME: f"{function.__module__}.{function.__qualname__}",
        CODE_FILE_PATH: function.__code__.co_filename,
        CODE_LINE_NUMBER: function.__code__.co_firstlineno,
    }

    @wraps(function)
    def in_span(*arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
        with trace.get_tracer(__name__).start_as_current_span(function.__name__, attributes=attributes):
            return function(*arguments, **named)

    return in_span
