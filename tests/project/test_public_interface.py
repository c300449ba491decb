"""What programs are written against: public names, their signatures, and the commands' flags.

testdata/public_interface.txt pins them. A line there may be added, or gain a keyword that has a
default; any other change breaks the promise in docs/reference/stability.md. After an addition, run

    python -m tests.project.test_public_interface > testdata/public_interface.txt

The built-in profiles' fingerprints are pinned in tests/rules/test_profile.py.
"""

import inspect
from importlib import import_module

import click
import polars as pl
import pytest

import urlnorm_df as un
from tests.support import TESTDATA
from urlnorm_df.cli import main
from urlnorm_df.definition import COLUMNS
from urlnorm_df.errors import REASONS

# Each public module, and its public names where they are not its `__all__`.
MODULES = {
    "urlnorm_df": None,
    "urlnorm_df.arrow": ["app_key", "normalize", "parts", "query_param", "query_params", "resolve"],
    "urlnorm_df.analysis.diff": ["Diff"],
    "urlnorm_df.analysis.explain": ["Explanation", "Step"],
    "urlnorm_df.analysis.learn": ["Learned"],
    "urlnorm_df.analysis.report": ["Report"],
    "urlnorm_df.analysis.score": ["Score"],
    "urlnorm_df.engines.duckdb": None,
    "urlnorm_df.engines.pandas": None,
    "urlnorm_df.engines.pyarrow": None,
    "urlnorm_df.engines.spark": None,
    "urlnorm_df.etl": None,
    "urlnorm_df.importing": ["Imported", "Skipped"],
    "urlnorm_df.links": None,
    "urlnorm_df.links.server": None,
}
SECTIONS = [*MODULES, "values", "commands"]


def signature(function):
    """Without annotations, which may be reworded."""
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return str(inspect.Signature(bare))


def describe_class(name, kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("urlnorm_df")]
    if issubclass(kind, Exception):
        yield f"{name}: {next(base for base in kind.__mro__ if base not in ours).__name__}"
    else:
        yield name + (signature(kind) if name in un.__all__ or name == "LinkTable" else "")
    members = {member for base in ours for member in [*vars(base), *inspect.get_annotations(base)]}
    for member in sorted(members):
        if not member.startswith("_"):
            value = getattr(kind, member, None)
            is_method = inspect.isfunction(value) or inspect.ismethod(value)
            yield f"{name}.{member}{signature(value) if is_method else ''}"


def describe_module(path):
    module = import_module(path)
    for name in sorted(MODULES[path] or module.__all__):
        value = getattr(module, name)
        if inspect.isclass(value):
            yield from describe_class(name, value)
        else:
            yield name + (signature(value) if callable(value) else "")


def describe_command(words, command):
    # Only the order of arguments matters.
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    options = [each for each in command.params if each not in arguments]
    for parameter in [*arguments, *sorted(options, key=lambda option: option.opts[-1])]:
        spelling = " ".join([*parameter.opts, *parameter.secondary_opts])
        if parameter in arguments:
            spelling = spelling.upper()
        elif not parameter.is_flag:
            choices = getattr(parameter.type, "choices", ["VALUE"])
            spelling += " " + "|".join(choices)
        if isinstance(parameter.default, str | int | float) and parameter.default is not False:
            spelling += f" = {parameter.default!r}"
        yield f"{words} {spelling}{' (required)' if parameter.required else ''}"
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in sorted(command.list_commands(context)):
            yield from describe_command(f"{words} {name}", command.get_command(context, name))


def describe(section):
    if section == "commands":
        return list(describe_command("urlnorm", main))
    if section == "values":
        return [
            *(f"key {name}" for name in COLUMNS),
            *(f"url_error {code}" for code in REASONS),
            *(f"Expr.urlnorm.{name}" for name in vars(pl.col("url").urlnorm)),
        ]
    return list(describe_module(section))


def pinned(section):
    blocks = (TESTDATA / "public_interface.txt").read_text("utf-8").split("\n\n")
    return {title: lines for title, *lines in map(str.splitlines, blocks)}[f"[{section}]"]


@pytest.mark.parametrize(
    "section",
    [pytest.param(name, marks=[pytest.mark.slow] if "spark" in name else []) for name in SECTIONS],
)
def test_the_interface_is_as_pinned(section):
    assert describe(section) == pinned(section)


if __name__ == "__main__":
    print("\n\n".join("\n".join([f"[{name}]", *describe(name)]) for name in SECTIONS))
