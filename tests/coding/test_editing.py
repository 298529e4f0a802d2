"""Editing another program's settings leaves the rest of the file as it was."""

import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from casenote.coding.jsonc import JsonFile
from casenote.coding.toml_tables import with_table

ENTRY = {"command": "/opt/a b/é", "args": ["mcp", 'say "hi"\\']}
AWKWARD = st.sampled_from(["a", "//", "/*", "*/", '"', "\\", ",", "}", "]", ": ", "é"])
TEXTS = st.lists(AWKWARD, max_size=3).map("".join)
VALUES = st.recursive(
    TEXTS | st.integers() | st.none(), lambda of: st.lists(of) | st.dictionaries(TEXTS, of), max_leaves=6
)


@given(st.dictionaries(TEXTS, VALUES, max_size=3), st.sampled_from([None, 2, 4, "\t"]))
def test_removing_what_was_added_gives_back_the_text(value, indent):
    file = JsonFile(text := json.dumps(value, indent=indent))
    file.set(["servers", "new"], ENTRY)
    file.append(["hooks", "Stop"], ENTRY)
    assert json.loads(file.text) == value | {"servers": {"new": ENTRY}, "hooks": {"Stop": [ENTRY]}}
    file.remove(["servers", "new"])
    file.remove(["hooks", "Stop", 0])
    assert file.text == text


@pytest.mark.parametrize(
    "text",
    [
        '// mine\n{\n  "theme": "dark" // for the night\n}\n',
        '{\n    /* "servers": {"new": 1}, */\n    "url": "https://a.test//b",\n}',
        '{\n\t"servers": {\n\t\t"old": {"args": ["a",]} /* keep, */\n\t\t// last\n\t}\n}\n',
        '{"servers": {"old": 1}, "b": [1, 2]} // the end',
        '{\n  "servers": {\n    // none yet\n  }\n}',
    ],
)
def test_comments_and_trailing_commas_stay(text):
    file = JsonFile(text)
    file.set(["servers", "new"], {"command": "first"})
    file.set(["servers", "new"], ENTRY)
    assert JsonFile(file.text).get(["servers", "new"]) == ENTRY
    file.remove(["servers", "new"])
    assert file.text == text


def test_a_member_between_others_is_removed():
    file = JsonFile('{\n  "a": 1, // one\n  "b": 2,\n  "c": 3 // three\n  , "d": 4}')
    for key in "bd":
        file.remove([key])
    assert file.value == {"a": 1, "c": 3} and "// one" in file.text and "// three" in file.text


@pytest.mark.parametrize(
    "text",
    [
        "",
        'model = "x"',
        '# mine\n[servers.old]\nargs = [\n  ["a"], # why\n]\n\n# the look\n[tui]\nnote = """\n[x]\n"""\n',
    ],
)
def test_a_toml_table_comes_and_goes(text):
    added = with_table(text, "servers", "new", {"command": "first", "args": []})
    changed = with_table(added, "servers", "new", ENTRY)
    assert changed.startswith(text) and tomllib.loads(changed)["servers"]["new"] == ENTRY
    assert with_table(changed, "servers", "new", ENTRY) == changed
    assert with_table(changed, "servers", "new", None).rstrip("\n") == text.rstrip("\n")


def test_what_the_user_added_to_a_toml_table_stays_until_it_is_removed():
    rest = "\n# the look\n[tui]\nwide = true\n"
    text = f'[servers.new]\ncommand = "old"\nargs = [\n  "a",\n]\nwait = 9\n[servers.new.env]\ncommand = "b"\n{rest}'
    changed = with_table(text, "servers", "new", ENTRY)
    assert tomllib.loads(changed)["servers"]["new"] == ENTRY | {"wait": 9, "env": {"command": "b"}}
    assert with_table(changed, "servers", "new", None) == rest


@pytest.mark.parametrize("text", ["servers = {old = {}}", "servers.new.command = 'a'", "[servers"])
def test_toml_that_cannot_be_changed_safely_is_refused(text):
    with pytest.raises(ValueError):
        with_table(text, "servers", "new", ENTRY)
