"""The command-line options of every command that reads users' files."""

import inspect
from collections.abc import Callable
from dataclasses import Field, fields
from functools import wraps
from typing import Annotated, Any

import typer

from skyglean.sky.formats.options import ReadOptions, flag


def with_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show a command's `options: ReadOptions` parameter to typer as one option per field."""

    @wraps(command)
    def run(*args: Any, **kwargs: Any) -> None:
        options = ReadOptions(**{each.name: kwargs.pop(each.name) for each in fields(ReadOptions)})
        command(*args, options=options, **kwargs)

    signature = inspect.signature(command, eval_str=True)
    parameters = [each for each in signature.parameters.values() if each.name != "options"]
    parameters += [_parameter(each) for each in fields(ReadOptions)]
    run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


def _parameter(field: Field[Any]) -> inspect.Parameter:
    choices = " | ".join(map(str, field.metadata.get("choices", ())))
    option = typer.Option(
        flag(field.name),
        help=f"{field.metadata['help']} One of: {choices}" if choices else field.metadata["help"],
        metavar="FILE" if field.metadata.get("path") else None,
        rich_help_panel="Reading",
        show_default=False,
    )
    return inspect.Parameter(
        field.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[field.type, option],
    )
