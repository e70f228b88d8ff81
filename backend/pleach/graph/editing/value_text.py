"""Writes values as a person would."""

import io
import json
import re
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.representer import RoundTripRepresenter
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString

WIDTH = 100
_SHORT = 60


class _Representer(RoundTripRepresenter):
    def represent_null(self, _: None) -> Any:
        return self.represent_scalar("tag:yaml.org,2002:null", "null")


_Representer.add_representer(type(None), _Representer.represent_null)


def as_block(value: Any) -> str:
    """With no line break at its end."""
    text = _dumped(_styled(value, flow=False, top=True))
    # The dumper indents a list's dashes even when there is no key above them.
    return re.sub(r"(?m)^  ", "", text) if isinstance(value, list) else text


def as_flow(value: Any) -> str:
    """On one line, and safe between brackets."""
    if isinstance(value, dict) and value:
        return f"{{ {', '.join(f'{as_flow(key)}: {as_flow(value[key])}' for key in value)} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(as_flow, value))}]"
    is_a_word = isinstance(value, str) and re.fullmatch(r"[A-Za-z_][\w./-]*", value)
    return value if is_a_word and value.lower() not in ("null", "true", "false") else as_json(value)


def as_json(value: Any, indent: str | None = None) -> str:
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    # JSON is read as YAML, which refuses or folds these.
    return re.sub("[\x7f-\x9f\u2028\u2029\ufffe\uffff]", lambda c: f"\\u{ord(c[0]):04x}", text)


def _dumped(styled: Any) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.Representer, yaml.width = _Representer, 1 << 30
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(styled, text)
    return text.getvalue().removesuffix("\n")


def _styled(value: Any, flow: bool, top: bool = False) -> Any:
    if isinstance(value, str):
        return _text(value, flow)
    if not isinstance(value, dict | list | tuple):
        return json.loads(json.dumps(value))  # The loader's numbers are of classes of its own.
    items = value.values() if isinstance(value, dict) else value
    flat = not any(isinstance(item, dict | list) or "\n" in str(item) for item in items)
    flow = flow or (flat and not top and "id" not in value and len(as_json(value)) <= _SHORT)
    styled: CommentedMap | CommentedSeq
    if isinstance(value, dict):
        styled = CommentedMap(
            {_text(key, True): _styled(item, flow) for key, item in value.items()}
        )
    else:
        styled = CommentedSeq([_styled(item, flow) for item in value])
    styled.fa.set_flow_style() if flow else styled.fa.set_block_style()
    return styled


def _text(text: str, flow: bool) -> Any:
    is_prose = re.fullmatch(r"(?s)\S.*\n.*\S\n?", text) and text.replace("\n", "").isprintable()
    if is_prose and not flow:
        return LiteralScalarString(text)
    risky = r"[^\w ./@-]" if flow else r"^[<$]|: | #"
    quoted = re.search(risky, text) or not text.isprintable()
    return DoubleQuotedScalarString(text) if quoted else text
