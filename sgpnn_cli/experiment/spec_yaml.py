"""Reading a spec's YAML: `5e-3` is a number, `no` and `007` are text, and no key counts twice."""

import re
from pathlib import Path
from typing import Any

import yaml

from sgpnn_cli.errors import InputError

MAX_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_VALUES = 100_000  # with every alias expanded


class _Loader(yaml.SafeLoader):
    """Counts depth and values while it reads, since a few nested aliases can stand for billions."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012

    def __init__(self, stream: bytes) -> None:
        super().__init__(stream)
        self.depth = self.value_count = 0
        self.sizes: dict[int, int] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        is_alias, before = self.check_event(yaml.AliasEvent), self.value_count
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise yaml.YAMLError(f"it is nested deeper than the limit of {MAX_DEPTH} levels")
        node = super().compose_node(parent, index)
        self.depth -= 1
        # An alias of a node that has no size yet stands inside that node, and would expand for ever.
        self.value_count += self.sizes.get(id(node), MAX_VALUES) if is_alias else 1
        if self.value_count > MAX_VALUES:
            raise yaml.YAMLError(f"with its aliases expanded, it passes the limit of {MAX_VALUES:,} values")
        self.sizes[id(node)] = self.value_count - before
        if isinstance(node, yaml.MappingNode) and not is_alias:
            seen = set()
            for key, _ in node.value:
                if isinstance(key, yaml.ScalarNode) and key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"the key '{key.value}' is given twice", problem_mark=key.start_mark
                    )
                seen.add(str(key.value))
        return node


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9_]*)",
    "float": r"[-+]?((\d+\.\d*|\.\d+)([eE][-+]?\d+)?|\d+[eE][-+]?\d+)",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(rf"(?:{_pattern})\Z"), None)


def parse_yaml(text: bytes, source: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = " Put single quotes around a glob or a path." if re.search("alias|escape", str(error)) else ""
        raise InputError(f"{source}{line}: {error.problem}.{hint}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{source} cannot be read as YAML in UTF-8: {str(error).splitlines()[0]}.") from None


def read_yaml(path: Path) -> Any:
    with path.open("rb") as file:
        text = file.read(MAX_BYTES + 1)
    if len(text) > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes for a spec.")
    return parse_yaml(text, str(path))
