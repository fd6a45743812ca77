import errno
import subprocess
import sys

import pytest
import yaml

from zonewise.envs.errors import InputError
from zonewise.envs.files.documents import MAX_BYTES, parse_yaml, read_yaml
from zonewise.envs.files.outputs import refuse_overwrite, replacing, write_text


@pytest.mark.parametrize("text", ["off", "no", "on", "1:30", "010", "1e-3", "2026-07-20", ".nan"])
def test_yaml_traps_stay_as_typed(text):
    assert parse_yaml(f"key: {text}", "test") == {"key": text}


def test_plain_values_are_converted_and_keys_are_not():
    document = parse_yaml("{1: [true, False, ~, -3, 0.5, 1.0e-05, '7', !!str 8], null: }", "test")
    assert document == {"1": [True, False, None, -3, 0.5, 1e-5, "7", "8"], "null": None}


def test_what_pyyaml_writes_comes_back_the_same():
    values = ["1e3", "12e4", "true", "1.10", "", "-.5", "1.0e5", "\u0663", 1e-7, 1e20, 2**46, None]
    assert parse_yaml(yaml.safe_dump(values), "test") == values


def test_anchors_and_merges_work():
    text = "a: &a {x: 1, y: 1}\nb: &b {x: 2, z: 2}\nc: {y: 3, <<: [*a, *b]}"
    assert parse_yaml(text, "test")["c"] == {"x": 1, "y": 3, "z": 2}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_encodings_line_ends_and_stray_separators_change_nothing(tmp_path, encoding):
    path = tmp_path / "file.yaml"
    path.write_bytes("---\r\nname: café\r\n---\r\n# the end\r\n".encode(encoding))
    assert read_yaml(path) == {"name": "café"}


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
CHAIN = "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"a: 1\nb: 2\na: 3", "line 3: the key 'a' is given twice"),
        (b"a: 1\n---\nb: 2", "more than one document"),
        (b"a:\n\tb: 1", "line 2: this is not valid YAML"),
        (b"a: &a [*a]", "is an alias"),
        (b"a: !!python/object/apply:os.getcwd []", "is a tag"),
        (b"a: {{ template }}", "a key must be text"),
        (b"a: {<<: 1}", "merges mappings"),
        (b"a: caf\xe9 noir", "not Unicode text"),
        (b"\xff\xfea\x00b", "cut short"),
        pytest.param(b"[" * 1_000_000, "levels deep|nesting depth", id="libyaml nesting"),
        pytest.param(b"- " * 1_000_000, "levels deep", id="nesting"),
        pytest.param(CHAIN.encode(), "levels deep", id="nesting by alias"),
        pytest.param(LAUGHS.encode(), "aliases expand", id="alias expansion"),
    ],
)
def test_bad_yaml_is_refused_with_its_cause(tmp_path, content, cause):
    path = tmp_path / "file.yaml"
    path.write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_yaml(path)


def test_missing_and_oversized_files_are_refused(tmp_path):
    path = tmp_path / "file.yaml"
    with pytest.raises(InputError, match="No such file"):
        read_yaml(path)
    with path.open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(InputError, match="over the limit"):
        read_yaml(path)


def test_a_failed_write_keeps_the_old_file_and_leaves_no_scratch(tmp_path):
    path = tmp_path / "out.yaml"
    write_text(path, "old")
    with pytest.raises(InputError, match="No space"), replacing(path) as scratch:
        scratch.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_only_force_overwrites_and_never_a_folder(tmp_path):
    write_text(tmp_path / "out.yaml", "old")
    refuse_overwrite(tmp_path / "out.yaml", force=True)
    with pytest.raises(InputError, match="--force"):
        refuse_overwrite(tmp_path / "out.yaml", force=False)
    with pytest.raises(InputError, match="is a folder"):
        write_text(tmp_path, "new")


def test_reading_an_export_does_not_wait_for_the_compiler():
    code = "import sys, zonewise.importers; sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
