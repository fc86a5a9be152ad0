import json
import random

import pytest

from hmp_pl.errors import UserError
from hmp_pl.importers.jsonc import MAX_BYTES, parse_jsonc, read_jsonc

SAMPLE = """// 实验: it's "quoted"
{
    "url": "http://localhost:1/#top", // http://localhost:2
    "odd": "a\\",] /* b */",  # another comment
    /* several
       lines */
    "list": [1, 2, // the last
    ],
}
"""
MEANING = {"url": "http://localhost:1/#top", "odd": 'a",] /* b */', "list": [1, 2]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_files_read_alike_however_they_were_saved(tmp_path, encoding, newline):
    (tmp_path / "a.jsonc").write_bytes(SAMPLE.replace("\n", newline).encode(encoding))
    assert read_jsonc(tmp_path / "a.jsonc") == MEANING


def test_comments_and_trailing_commas_never_change_the_meaning():
    generator = random.Random(0)

    def text():
        return "".join(generator.choices(["//", "#", "/*", '"', "\\", ",", "]", "}", " ", "\u3000", "é"], k=5))

    def gap():
        return generator.choice(["", "\u00a0", f"//{text()}\n", f"#{text()}\n", f"/*{text().replace('*', '')}*/"])

    for _ in range(300):
        values = [text() for _ in range(generator.randrange(1, 4))]
        items = "".join(f"{gap()}{json.dumps(value, ensure_ascii=False)}{gap()}," for value in values)
        assert parse_jsonc(f"{gap()}[{items}{gap()}]{gap()}") == values


@pytest.mark.parametrize(
    ("content", "message"),
    [
        pytest.param(b'// one\r\n{\r\n "a": 1 // two\r\n "b": 2}', "line 4, column 2", id="missing comma"),
        pytest.param(b"", "line 1, column 1", id="empty"),
        pytest.param(b'{"lr": 1, "lr": 2}', "'lr' is given twice", id="conflict"),
        pytest.param(b'{"note": "\xca\xff"}', "save the file as UTF-8", id="code page in a setting"),
        pytest.param(b"[" * 100_000, "nested too deeply", id="deep"),
        pytest.param(b" " * (MAX_BYTES + 1), "limit of 1 MiB", id="large"),
    ],
)
def test_bad_files_are_explained(tmp_path, content, message):
    (tmp_path / "a.jsonc").write_bytes(content)
    with pytest.raises(UserError, match=message):
        read_jsonc(tmp_path / "a.jsonc")
