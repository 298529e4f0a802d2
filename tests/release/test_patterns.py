"""Every regular expression in the source takes linear time, whatever the text."""

import ast
import importlib
import re
from pathlib import Path

import pytest
from support.backtracking import slow_text

import casenote

PACKAGE = Path(casenote.__file__).parent
SOURCES = {path: path.read_text("utf-8") for path in sorted(PACKAGE.rglob("*.py"))}
FLAGS_AT = {"compile": 1, "match": 2, "fullmatch": 2, "search": 2, "findall": 2, "finditer": 2, "split": 3, "sub": 4}


class _Names(dict):
    """A module's names. A function's own variables, which go into a pattern escaped, stand as one word."""

    def __missing__(self, name):
        return __builtins__.get(name, "word")


def patterns_of(path):
    """Each pattern with its place, and the method that it is used with."""
    module = importlib.import_module(".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts))
    names, tree = _Names(vars(module), re=re), ast.parse(SOURCES[path])
    assigned = {node.value: node.targets[0] for node in ast.walk(tree) if isinstance(node, ast.Assign)}
    for call in ast.walk(tree):
        match call:
            case ast.Attribute(ast.Call(ast.Name("pattern_for"), [_, pattern]), method):
                yield call.lineno, re.compile(eval(ast.unparse(pattern), {}, names)), method
        if isinstance(call, ast.Call) and ast.unparse(call.func).removeprefix("re.") in FLAGS_AT:
            if not isinstance(call.func, ast.Attribute):
                continue
            method = call.func.attr
            flags = [*call.args[FLAGS_AT[method] :], *(word.value for word in call.keywords if word.arg == "flags")]
            pattern = re.compile(*(eval(ast.unparse(part), {}, names) for part in [call.args[0], *flags]))
            if method == "compile" and isinstance(target := assigned.get(call), ast.Name):
                uses = set(re.findall(rf"\b{target.id}\b(?! = )\.?(\w*)", SOURCES[path])) - {"pattern"}
                method = min(uses) if uses and uses <= {"match", "fullmatch"} else "search"
            yield call.lineno, pattern, method


@pytest.mark.parametrize(
    "path",
    [path for path, source in SOURCES.items() if "import re\n" in source],
    ids=lambda path: path.relative_to(PACKAGE).as_posix(),
)
def test_every_pattern_is_linear(path):
    found = {line: slow_text(pattern, method) for line, pattern, method in patterns_of(path)}
    assert {f"line {line}": f"{slow[0]!r} + {slow[1]!r} * n" for line, slow in found.items() if slow} == {}


@pytest.mark.parametrize(
    ("slow", "mended"),
    [
        (r"<\s*/?\s*memory", r"<\s*+/?\s*+memory"),
        (r"\s+$", r"(?<!\s)\s+$"),
        (r"(a+)+b", r"(?<!a)a++b"),
        (r"(?:\w|\d)+!", r"\b\w+!"),
        (r"<think>.*?</think>", r"(?s)<think>.*?(?:</think>|\Z)"),
        (r"\[[^\]]*\]", r"\[[^\[\]]*\]"),
        (r"\w+@\w+", r"\w{1,64}@\w+"),
        (r"\b(?=[\w-]*\d)\w", r"(?<![\w-])(?=[\w-]*\d)\w"),
    ],
)
def test_the_check_tells_slow_patterns_from_their_mended_forms(slow, mended):
    assert slow_text(re.compile(slow))
    assert not slow_text(re.compile(mended))
