"""Reading YAML and JSON documents within limits."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn, cast

import yaml
from yaml.composer import Composer

from zonewise.envs.errors import InputError
from zonewise.envs.files.collector import collector_paused

MAX_BYTES = 2**27
MAX_DEPTH = 100
MAX_ALIASED_VALUES = 2_000_000  # what a file's aliases may add to it, in all

# Fewer forms than YAML 1.1 converts, so that off, no, 1:30, 010 and dates stay as they were typed.
# None is added, or text that PyYAML writes without quotes would come back as a number.
_PLAIN = re.compile(
    r"(?P<null>|~|null|Null|NULL)|(?P<bool>true|True|TRUE|false|False|FALSE)"
    r"|(?P<int>[-+]?(0|[1-9]\d{0,18}))|(?P<float>([-+]?\d+\.\d*|\.\d+)([eE][-+]\d+)?)",
    re.ASCII,
)
_TAG = "tag:yaml.org,2002:"
_TEXT = _TAG + "str"
_TAGS = {None, "!", *(_TAG + tag for tag in (*_PLAIN.groupindex, "str", "map", "seq"))}


def read_yaml(path: Path) -> Any:
    """The one document in a YAML or JSON file, or None if it is empty."""
    return parse_yaml(read_utf8(path), str(path))


@collector_paused()
def parse_yaml(text: str | bytes, source: str) -> Any:
    """The one document in `text`. Keys are always text, and errors start with `source`."""
    documents = yaml_documents(text, source)
    first = next(documents, None)
    if next(documents, None) is not None:
        raise InputError(f"{source} holds more than one document. Remove the `---` between them.")
    return first


def yaml_documents(text: str | bytes, source: str) -> Iterator[Any]:
    """Each document that is not empty. No message quotes a value, since it may be a secret."""
    try:
        yield from (each for each in yaml.load_all(text, _Loader) if each is not None)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(
            f"{source}, line {line}: this is not valid YAML ({error.problem}). Check the "
            "quotes and brackets, that no blank is a tab or no-break space, and that it is whole."
        ) from None
    except (yaml.YAMLError, UnicodeError):
        raise _not_text(source) from None
    except InputError as error:
        raise InputError(f"{source}, {error}.") from None
    except (ValueError, LookupError):
        raise InputError(f"{source}: a value does not fit its !! tag. Remove the tag.") from None


def read_utf8(path: Path, max_bytes: int = MAX_BYTES, errors: str = "strict") -> bytes:
    """A text file as UTF-8 with no byte-order mark, whichever Unicode form it was saved in."""
    try:
        size = path.stat().st_size
        with path.open("rb") as file:
            # A pipe has no size to check beforehand, so the read is bounded too.
            data = file.read(size or max_bytes + 1) if size <= max_bytes else b""
        if max(size, len(data)) > max_bytes:
            raise InputError(
                f"{path} is over the limit of {max_bytes >> 20:,} MiB. "
                "Check that it is the right file, or make it smaller."
            )
        encoding = json.detect_encoding(data)
        return data if encoding == "utf-8" else data.decode(encoding, errors).encode()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None
    except UnicodeError:
        raise _not_text(path) from None


def _not_text(source: object) -> InputError:
    return InputError(f"{source} is not Unicode text, or is cut short. Save it again as UTF-8.")


def _refuse(where: Any, problem: str) -> NoReturn:
    raise InputError(f"line {where.start_mark.line + 1}: {problem}")


class _Loader(Composer, yaml.CSafeLoader):
    """PyYAML's safe loader, with limits on depth and aliases, and keys that are text."""

    def __init__(self, text: str | bytes) -> None:
        yaml.CSafeLoader.__init__(self, text)
        self.anchors, self.aliased = {}, 0
        self.open = [[0, 0]]  # for each node being read: the values and the levels in it so far

    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        if kind is not yaml.ScalarNode:
            return _TAG + ("map" if kind is yaml.MappingNode else "seq")
        form = implicit[0] and _PLAIN.fullmatch(value)
        return f"{_TAG}{form.lastgroup}" if form else _TEXT

    def construct_object(self, node: Any, deep: bool = False) -> Any:
        if node.tag == _TEXT and type(node) is yaml.ScalarNode:  # most are, and need no building
            return node.value
        return cast(Any, super()).construct_object(node, deep)

    def compose_node(self, parent: Any, index: Any) -> Any:
        event, depth = cast(Any, self).peek_event(), len(self.open)
        around = self.open[-1]
        if type(event) is yaml.ScalarEvent and not (event.anchor or event.tag or depth > MAX_DEPTH):
            around[:] = around[0] + 1, around[1] or 1  # most values, which no limit concerns
            return self.compose_scalar_node(cast(Any, None))
        if type(event) is yaml.AliasEvent:
            if not hasattr(self.anchors.get(str(event.anchor)), "size"):
                _refuse(event, "text that starts with * is an alias. Put it in quotes")
            node: Any = super().compose_node(parent, index)
            self.aliased += node.size[0]
        elif event.tag not in _TAGS:
            _refuse(event, "text that starts with ! is a tag. Remove it, or use quotes")
        elif depth <= MAX_DEPTH + 1:
            self.anchors.pop(event.anchor, None)  # YAML lets a name be used again
            self.open.append([1, 0])
            node = super().compose_node(parent, index)
            node.size = self.open.pop()
        if depth > MAX_DEPTH + 1 or depth + node.size[1] > MAX_DEPTH + 1:
            _refuse(event, f"it nests over {MAX_DEPTH} levels deep. Check the brackets")
        if self.aliased > MAX_ALIASED_VALUES:
            _refuse(event, f"aliases expand to over {MAX_ALIASED_VALUES:,} values. Use fewer")
        around[:] = around[0] + node.size[0], max(around[1], node.size[1] + 1)
        if depth <= 3 and type(index) is int and not self.anchors:
            # An export's items are built one by one, as all their nodes would fill the memory.
            return yaml.ScalarNode("built", self.construct_document(node))
        return node

    def compose_mapping_node(self, anchor: Any) -> Any:
        node, own = super().compose_mapping_node(anchor), {}
        merges: list[yaml.Node] = []
        for key, value in node.value:
            if type(key) is not yaml.ScalarNode:
                _refuse(key, "a key must be text. Check the brackets, or use quotes")
            if key.value in own:
                _refuse(key, f"the key {key.value!r:.60} is given twice. Keep one")
            if key.value == "<<":
                merges += value.value if type(value) is yaml.SequenceNode else [value]
            else:
                text = key if key.tag == _TEXT else yaml.ScalarNode(_TEXT, key.value)
                own[key.value] = text, value
        if any(type(each) is not yaml.MappingNode for each in merges):
            _refuse(node, "<< merges mappings. Give it one, such as *defaults")
        merge = yaml.ScalarNode(_TAG + "merge", ""), yaml.SequenceNode("", merges)
        node.value = [merge, *own.values()] if merges else list(own.values())
        return node


_Loader.add_constructor("built", lambda _, node: node.value)
