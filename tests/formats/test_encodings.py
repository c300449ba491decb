import codecs
import json

import polars as pl
import pytest
from click.testing import CliRunner

from tests.formats.support import read
from urlnorm_df.cli import main
from urlnorm_df.errors import FormatError
from urlnorm_df.formats import decoding

PLAIN = "https://example.org/plain"
WORDS = {
    "cp932": "ソ表①髙",
    "euc_jp": "東京",
    "iso2022_jp": "東京",
    "cp1252": "café",
    "big5": "新聞",
}


@pytest.mark.parametrize("block", [7, 1 << 22])
@pytest.mark.parametrize("encoding", WORDS)
def test_another_encoding_must_be_named(tmp_path, monkeypatch, encoding, block):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", block)
    lines = ["url", *[PLAIN] * 200, f"{PLAIN}/{WORDS[encoding]}"]
    data = "\r\n".join(lines).encode(encoding)
    with pytest.raises(FormatError, match=r"line 202: .* valid UTF-8.*--encoding.*cp932.*cp1252"):
        read(tmp_path / "a.txt", data)
    assert read(tmp_path / "a.txt", encoding=encoding)[0] == [(line,) for line in lines]


@pytest.mark.parametrize("given", [None, "cp1252"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_bom_tells_the_encoding(tmp_path, encoding, given):
    url = f"{PLAIN}/上海"
    for name, text in {"a.csv": f"url\r\n{url}", "a.json": json.dumps([{"url": url}])}.items():
        data = f"\ufeff{text}".encode(encoding)
        assert read(tmp_path / name, data, encoding=given)[0] == [("url",), (url,)]


def test_wide_text_without_a_bom_is_not_taken_for_utf_8(tmp_path):
    with pytest.raises(FormatError, match=r"line 1: the text holds .* not valid UTF-8"):
        read(tmp_path / "a.txt", PLAIN.encode("utf-16-le"))
    assert read(tmp_path / "a.txt", encoding="utf-16-le")[0][1:] == [(PLAIN,)]


@pytest.mark.parametrize("start", [b"", codecs.BOM_UTF8])
@pytest.mark.parametrize("cut", [0, 4, 29])
def test_one_cut_character_stops_the_run(tmp_path, start, cut):
    lines = [f"{PLAIN}/記事/東京の天気".encode()] * 30
    lines[cut] = lines[cut][:-1]
    with pytest.raises(FormatError, match=f"line {cut + 2}: .* UTF-8.*--allow-broken-bytes"):
        read(tmp_path / "a.csv", b"\n".join([start + b"url", *lines, b""]))


@pytest.mark.parametrize(
    ("start", "line"),
    [
        (b"url,title\n", b"%s,%s"),
        (b"", b'{"url": "%s", "more": {"title": "%s"}}'),
        (b"", b'::1 - - [1/Jan/2026:00:00:00 +0000] "GET %s HTTP/1.1" 200 1 "-" "%s"'),
    ],
    ids=["csv", "json", "log"],
)
def test_rows_with_broken_bytes_can_go_without_keys(tmp_path, monkeypatch, start, line):
    monkeypatch.chdir(tmp_path)
    rows = [
        ("http://a.jp/é".encode(), b"a"),
        (b"http://a.jp/\xc3", b"b"),
        (b"http://a.jp/", b"\xff"),
    ]
    (tmp_path / "log").write_bytes(start + b"\n".join(line % row for row in rows))

    def run(command):
        return CliRunner().invoke(main, f"{command} --allow-broken-bytes")

    run("keys log --keys n1url,url_error -o out.parquet")
    assert pl.read_parquet("out.parquet").select("url", "n1url", "url_error").rows() == [
        ("http://a.jp/é", "http://a.jp/%C3%A9/", None),
        ("http://a.jp/\ufffd", None, "invalid_utf8"),
        ("http://a.jp/", None, "invalid_utf8"),
    ]
    assert json.loads(run("report log --json").stdout)["summary"]["pages"] == 1
    assert "3 kept" in run("dedupe log --on n2url").stderr
    assert "2 without a code" in run("links shorten links.db log").stderr


def test_a_nul_is_text_once_the_encoding_is_named(tmp_path):
    rows, _ = read(tmp_path / "a.csv", f"url,note\n{PLAIN},a\0", encoding="utf-8")
    assert rows[1:] == [(PLAIN, "a\0")]


def test_a_line_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "LONGEST_ROW", 99)
    with pytest.raises(FormatError, match="line 2: a line is longer than 64 MiB"):
        read(tmp_path / "a.txt", "url\n" + PLAIN * 9)
