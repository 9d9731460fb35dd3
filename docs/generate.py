"""Write api.md from the docstrings, and the last section of formats.md from the annotations. A test compares both."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from types import NoneType
from typing import Any, Literal, get_args, get_origin

import numpy as np

import sgpnn_cli
from sgpnn_cli.models import saving
from sgpnn_cli.models.base import Ranker
from sgpnn_cli.models.contract import State
from sgpnn_cli.models.registry import METHODS, located, state_class

DOCS = Path(__file__).parent
FIELDS = "## Fields of a model file\n"
OPTIONAL = ("predict_pairwise", "expected_tau", "predict_first", "predict_scores")


def signature(name: str, function: Any) -> str:
    parameters = [
        parameter for parameter in inspect.signature(function).parameters.values() if parameter.name != "self"
    ]
    return name + str(inspect.Signature([parameter.replace(annotation=parameter.empty) for parameter in parameters]))


def markdown(doc: str | None) -> str:
    """A docstring's lists of `name : text` as Markdown lists, and its examples as code."""
    blocks = []
    for block in inspect.cleandoc(doc or "").split("\n\n"):
        heading, _, body = block.partition("\n---")
        body = body.partition("\n")[2] if body else block
        if body.startswith(">>>"):
            body = f"```pycon\n{body}\n```"
        elif heading in ("Parameters", "Attributes"):
            body = re.sub(r"(?m)^(\S.*?) : ", r"- `\1`: ", body).replace("\n    ", "\n  ")
        elif heading == "Returns":
            body = f"Returns: {body}"
        blocks.append(body)
    return "\n\n".join(blocks)


def entry(name: str, thing: Any, called: bool = True) -> str:
    call = f"```text\n{signature(name, thing)}\n```\n\n" if called else ""
    return f"### {name}\n\n{call}{markdown(thing.__doc__)}\n"


def api() -> Iterator[str]:
    public = {name: getattr(sgpnn_cli, name) for name in sgpnn_cli.__all__}
    yield "# API reference\n\nEach name is imported from `sgpnn_cli`. [python.md](python.md) shows them in use. "
    yield "`python docs/generate.py` writes this page from the docstrings, whose examples run in the tests."
    yield "In them, `np` is NumPy.\n"
    yield "## Functions\n"
    yield from (entry(name, thing) for name, thing in public.items() if inspect.isfunction(thing))
    yield "## What they return\n"
    for name, thing in public.items():
        if inspect.isclass(thing) and not hasattr(thing, "fit"):
            yield entry(name, thing, called=False)
            methods = ((key, value) for key, value in vars(thing).items() if key in ("predict", "save"))
            yield from (entry(f"{name}.{key}", value) for key, value in methods)
    yield f"## metrics\n\n{markdown(sgpnn_cli.metrics.__doc__)}\n\n| function | meaning |\n|---|---|"
    for name in sgpnn_cli.metrics.__all__:
        function = getattr(sgpnn_cli.metrics, name)
        yield f"| `{signature(name, function)}` | {function.__doc__} |"
    yield "\n## What every ranker does\n"
    yield from (entry(name, getattr(Ranker, name)) for name in ("fit", "predict", "score", *OPTIONAL))
    yield "## Estimators\n\n| method | class | weights | also offers |\n|---|---|---|---|"
    for name, method in METHODS.items():
        thing = located(method.path)
        model = thing(target="scores") if "target" in thing().get_params() else thing()
        more = ", ".join(f"`{offer}`" for offer in OPTIONAL if hasattr(model, offer))
        yield f"| `{name}` | `{thing.__name__}` | {'yes' if thing.uses_weights else 'no'} | {more} |"
    yield ""
    yield from (entry(name, thing) for name, thing in public.items() if hasattr(thing, "fit"))


def type_name(hint: Any) -> str:
    if len(options := saving.alternatives(hint)) > 1:
        return " or ".join(map(type_name, options))
    kind, inner = get_origin(hint) or hint, [option for option in get_args(hint) if option is not Ellipsis]
    if kind is Literal:
        return " or ".join(f"`{option}`" for option in inner)
    if kind in (list, tuple, dict):
        names = list(map(type_name, inner[kind is dict :]))
        return f"{'map' if kind is dict else 'list'} of " + (
            f"({', '.join(names)})" if " " in " ".join(names) else names[0]
        )
    return {np.ndarray: "array", NoneType: "null", Any: "JSON", State: "the method's state"}.get(kind) or kind.__name__


def records(hint: Any) -> Iterator[Any]:
    """The dataclasses that a type holds, outermost first."""
    if saving.is_record(hint):
        yield hint
    for inner in saving.stored_fields(hint).values() if saving.is_record(hint) else get_args(hint):
        yield from records(inner)


def fields() -> Iterator[str]:
    yield f"{FIELDS}\n`python docs/generate.py` writes this section from the code.\n\n| methods | state |\n|---|---|"
    states = {name: state_class(name) for name in METHODS}
    for state in dict.fromkeys(states.values()):
        yield f"| {', '.join(f'`{name}`' for name in states if states[name] is state)} | {type_name(state)} |"
    yield "\nThe class of each record's name says what its fields mean. A field without a type is an array.\n"
    yield "| record | fields |\n|---|---|"
    for record in dict.fromkeys(inner for top in (sgpnn_cli.TrainedModel, *states.values()) for inner in records(top)):
        tag = f" (kind `{saving.tag_of(record)}`)" if saving.tag_of(record) else ""
        names = [
            f"`{name}`" if hint is np.ndarray else f"`{name}` ({type_name(hint)})"
            for name, hint in saving.stored_fields(record).items()
        ]
        yield f"| {record.__name__}{tag} | {', '.join(names)} |"


def pages() -> dict[str, str]:
    written = (DOCS / "formats.md").read_text(encoding="utf-8").partition(FIELDS)[0]
    return {"api.md": "\n".join(api()).replace(" \n", "\n"), "formats.md": written + "\n".join(fields()) + "\n"}


if __name__ == "__main__":
    for file, page in pages().items():
        (DOCS / file).write_text(page, encoding="utf-8")
