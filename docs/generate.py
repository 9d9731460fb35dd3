"""Write api.md from the docstrings. A test checks that it is current."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import sgpnn_cli
from sgpnn_cli.models.base import Ranker
from sgpnn_cli.models.registry import METHODS, located

DOCS = Path(__file__).parent
OPTIONAL = ("predict_pairwise", "expected_tau", "predict_first", "predict_scores")


def signature(name: str, function: Any) -> str:
    parameters = [
        parameter for parameter in inspect.signature(function).parameters.values() if parameter.name != "self"
    ]
    return name + str(inspect.Signature([parameter.replace(annotation=parameter.empty) for parameter in parameters]))


def markdown(doc: str | None) -> str:
    """A docstring's lists of `name : text` as Markdown lists. Its examples are left to `help()`."""
    blocks = []
    for block in inspect.cleandoc(doc or "").split("\n\n"):
        heading, _, body = block.partition("\n---")
        body = body.partition("\n")[2] if body else block
        if body.startswith(">>>"):
            continue
        if heading in ("Parameters", "Attributes"):
            body = re.sub(r"(?m)^(\S.*?) : ", r"- `\1`: ", body).replace("\n    ", "\n  ")
        elif heading == "Returns":
            body = f"Returns: {body}"
        blocks.append(body)
    return "\n\n".join(blocks)


def entry(name: str, thing: Any, called: bool = True) -> str:
    call = f"`{signature(name, thing)}`\n\n" if called else ""
    return f"### {name}\n\n{call}{markdown(thing.__doc__)}\n"


def api() -> Iterator[str]:
    public = {name: getattr(sgpnn_cli, name) for name in sgpnn_cli.__all__}
    yield "# API reference\n\nEach name is imported from `sgpnn_cli`. [python.md](python.md) shows them in use. "
    yield "`python docs/generate.py` writes this page from the docstrings. `help(name)` also shows their examples.\n"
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
    yield "## Estimators\n\n[methods.md](methods.md) leads to each method and its parameters. `NCLORFixed` and"
    yield "`NCLORAdaptive` are [classifiers](baselines.md#ordinal-methods) with the parameters of their rankers.\n"
    yield "| method | class | also offers |\n|---|---|---|"
    for name, method in METHODS.items():
        thing = located(method.path)
        model = thing(target="scores") if "target" in thing().get_params() else thing()
        more = ", ".join(f"`{offer}`" for offer in OPTIONAL if hasattr(model, offer))
        yield f"| `{name}` | `{signature(thing.__name__, thing)}` | {more} |"
    yield ""


def page() -> str:
    return "\n".join(api()).replace(" \n", "\n")


if __name__ == "__main__":
    (DOCS / "api.md").write_text(page(), encoding="utf-8")
