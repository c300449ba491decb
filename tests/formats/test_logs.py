"""Servers' logs. All are made up."""

import gzip

import polars as pl
import pytest

from tests.formats.support import read
from urlnorm_df.errors import FormatError
from urlnorm_df.etl import add_keys, dedupe_files

TIME = "[02/Mar/2026:10:00:00 +0900]"
CLOUDFRONT = """#Version: 1.0
#Fields: day x-edge-location cs(Host) cs-uri-stem cs(Referer) cs-uri-query x-host-header cs-protocol
2026-03-02\tNRT1\td1.cloudfront.net\t/tea\thttps://news.example/\tid=1\tshop.example\thttps
2026-03-02\tNRT1\td1.cloudfront.net\t/a%2520b\t-\tq=%2526&p=100%25\tshop.example\thttp
2026-03-02\tNRT1\td1.cloudfront.net\t//a\t-\t-\t-\thttp
"""
IIS = """#Software: Microsoft Internet Information Services 10.0
#Date: 2026-03-02 00:00:00
#Fields: date cs-uri-stem cs-uri-query cs(User-Agent)
2026-03-02 /Default.aspx id="1" Mozilla/5.0+(Windows)
#Fields: cs-uri-query cs-uri-stem cs(User-Agent)
- /b "A ""quoted"" agent"
"""


def urls(rows):
    return [row[-1] for row in rows[1:]]


@pytest.mark.parametrize("name", ["a.log", "a.txt", "a.tsv", "E2.2026-03-02.gz"])
def test_cloudfront(tmp_path, name):
    data = gzip.compress(CLOUDFRONT.encode()) if name.endswith(".gz") else CLOUDFRONT
    rows, notes = read(tmp_path / name, data)
    assert (rows[0][2], rows[1][4], notes) == ("cs(Host)", "https://news.example/", "a W3C log")
    assert urls(rows) == [
        "https://shop.example/tea?id=1",
        "http://shop.example/a%20b?q=%26&p=100%25",
        "http://d1.cloudfront.net//a",
    ]


def test_iis(tmp_path):
    rows, _ = read(tmp_path / "u_ex260302.log", IIS.replace("\n", "\r\n"))
    assert rows[2] == ("-", "/b", "-", 'A "quoted" agent', "/b")
    assert urls(rows) == ['/Default.aspx?id="1"', "/b"]


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("- /cut\n", "line 7: 2 cells, where #Fields names 3"),
        ("#Fields: cs-uri-stem cs-host\n", "line 7: a new field 'cs-host'"),
    ],
)
def test_a_w3c_line_that_does_not_fit(tmp_path, more, message):
    with pytest.raises(FormatError, match=message):
        read(tmp_path / "a.log", IIS + more)


@pytest.mark.parametrize(
    ("line", "url"),
    [
        (f'192.0.2.1 - kim {TIME} "GET /a?b=1,2 HTTP/1.0" 200 -', "/a?b=1,2"),
        (f'::1 - - {TIME} "GET /\\xC3\\xA9?\\"a HTTP/2.0" 200 1 "-" "A \\"B\\""', "/%C3%A9?%22a"),
        (f'a.jp:443 ::1 - - {TIME} "GET /a HTTP/1.1" 200 1 "-" "-"', "https://a.jp:443/a"),
        (f'a.jp@b.jp ::1 - - {TIME} "GET /a HTTP/1.1" 200 1', "/a"),
        (f'::1 - - {TIME} "GET http://b.jp/ HTTP/1.1" 200 1 "-" "-" "192.0.2.9"', "http://b.jp/"),
        (f'::1 - - {TIME} "\\x16\\x03\\x01" 400 0 "-" "-"', "-"),
        (f'192.0.2.1 - Kim Lee {TIME} "GET /a HTTP/1.1" 200 1', "/a"),
        (f'bot.a.jp - Kim Lee {TIME} "GET /a HTTP/1.1" 200 1', "/a"),
        (f'10.0.0.1 192.0.2.1 - - {TIME} "GET /a HTTP/1.1" 200 1', "/a"),
        (f'192.0.2.1, 2001:db8::1, 10.0.0.1 - - {TIME} "GET /a HTTP/1.1" 200 1', "/a"),
        ('a.jp ::1 - - [2026-03-02T10:00:00+09:00] "GET /a HTTP/1.1" 200 1', "http://a.jp/a"),
        (f'::1 - - {TIME} "" 400 0 "-" "-"', "-"),
    ],
)
def test_common_and_combined(tmp_path, line, url):
    assert urls(read(tmp_path / "access.log.1", f"{line}\n\n{line}")[0]) == [url, url]


def test_a_log_is_keyed_by_its_pages_and_loses_no_line(tmp_path):
    lines = ['t HTTP/1.1" 200 1'] + [
        f'::1 - - [{day}/Mar/2026:10:00:00 +0900] "GET {page} HTTP/1.1" 200 1 "{referrer}" "A B"'
        for day, page, referrer in [
            ("10", "/tea?utm_source=x", "https://news.example/\\xC3\\xA9"),
            ("09", "/tea", "-"),
        ]
    ]
    (log := tmp_path / "access.log").write_text("\n".join(lines))
    columns = {"url": "", "http_referer": "ref_"}
    run = add_keys(log, tmp_path / "out.parquet", column=columns, base="shop.example")
    assert pl.read_parquet(tmp_path / "out.parquet").select(
        "rest", "n1url", "ref_n1url"
    ).rows() == [
        (lines[0], None, None),
        ("", "http://shop.example/tea/", "http://news.example/%C3%A9/"),
        ("", "http://shop.example/tea/", None),
    ]
    assert "1 other line kept in the column 'rest', the first on line 1" in run.files[0].notes
    dedupe_files(log, tmp_path / "last.csv", base="shop.example", keep="max", by="time_local")
    assert pl.read_csv(tmp_path / "last.csv")["url"][-1] == "/tea?utm_source=x"


def test_iis_logs_the_stem_decoded(tmp_path):
    fields = "#Fields: cs-uri-stem cs-uri-query cs-host s-port cs(User-Agent)\n"
    lines = '/議事録\u3000三月 - a.jp 80 -\n/C#1? "x a.jp 443 y"\n'
    assert urls(read(tmp_path / "a.log", fields + lines)[0]) == [
        "http://a.jp/議事録\u3000三月",
        'https://a.jp/C%231%3F?"x',
    ]


def test_a_table_that_quotes_a_log_is_a_table(tmp_path):
    line = f'192.0.2.1 - - {TIME} "GET /a HTTP/1.1" 200 1'
    for name in "a.csv", "a":
        rows, _ = read(tmp_path / name, f"url,line\nhttp://a.jp/,{line}\n")
        assert rows == [("url", "line"), ("http://a.jp/", line)]


@pytest.mark.parametrize("base", ["a.jp", "https://a.jp"])
def test_rotated_logs_are_one_table_under_any_base(tmp_path, base):
    (tmp_path / "access.log").touch()
    (tmp_path / "access.log.1").write_text(f'::1 - - {TIME} "GET //b.jp/c HTTP/1.1" 200 1')
    (tmp_path / "access.log.2.gz").write_bytes(gzip.compress(b""))
    add_keys(tmp_path / "access*", tmp_path / "all.csv", base=base)
    assert pl.read_csv(tmp_path / "all.csv")["n1url"].to_list() == ["http://a.jp//b.jp/c/"]
