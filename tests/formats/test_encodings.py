import codecs
import json

import pytest
from click.testing import CliRunner

from tests.formats.support import read
from urlnorm_df.cli import main
from urlnorm_df.errors import FormatError
from urlnorm_df.formats import decoding

JAPANESE = "記事/東京の天気 お知らせ ニュース/大阪"
PATHS = {
    "cp932": (f"{JAPANESE} ソ表①髙", "Shift_JIS (cp932)"),
    "euc_jp": (JAPANESE, "EUC-JP"),
    "iso2022_jp": (JAPANESE, "ISO-2022-JP"),
    "cp1250": ("łódź wiadomości/kraków książka", "Windows-1250"),
    "cp1251": ("новости/погода москва каталог", "Windows-1251"),
    "cp1252": ("café/crème français élève/été it’s", "Windows-1252"),
    "cp949": ("뉴스/날씨 서울 공지사항", "CP949"),
    "big5": ("新聞/天氣 台北 關於我們", "Big5"),
    "gb18030": ("新闻/天气 北京 关于我们", "GB18030"),
}
PLAIN = "https://example.org/plain"


def urls_in(encoding):
    return [f"https://example.com/{path}" for path in PATHS[encoding][0].split()]


@pytest.mark.parametrize("plain_rows", [0, 1000])
@pytest.mark.parametrize("encoding", PATHS)
def test_an_encoding_is_guessed_however_late_it_shows(tmp_path, monkeypatch, encoding, plain_rows):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 20_000)
    lines = ["url", *[PLAIN] * plain_rows, *urls_in(encoding)]
    for saved_as in encoding, "utf-8":
        rows, notes = read(tmp_path / "a.txt", "\r\n".join(lines).encode(saved_as))
        assert rows == [(line,) for line in lines]
        assert (f"read as {PATHS[encoding][1]}, which is a guess" in notes) == (saved_as != "utf-8")


@pytest.mark.parametrize("encoding", ["utf-8", "cp932"])
def test_an_encoding_may_show_far_into_a_line(tmp_path, encoding):
    urls = [PLAIN] * 9000 + urls_in("cp932")
    array = json.dumps([{"url": url} for url in urls], ensure_ascii=False)
    rows, _ = read(tmp_path / "a.json", array.encode(encoding))
    assert rows[1:] == [(url,) for url in urls]


@pytest.mark.parametrize(
    ("encoding", "titles"),
    [
        ("cp1252", "Você Início Preços Promoções"),
        ("cp1252", "£"),
        ("cp1252", "®"),
        ("big5", "新聞"),
        ("cp949", "서울 날씨"),
    ],
)
def test_words_that_repeat_do_not_mislead_the_guess(tmp_path, encoding, titles):
    table = [("url", "title"), *((f"{PLAIN}/{n}", t) for n, t in enumerate(titles.split() * 10))]
    rows, _ = read(tmp_path / "a.csv", "\n".join(map(",".join, table)).encode(encoding))
    assert rows == table


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32"])
def test_wide_text(tmp_path, encoding):
    lines = ["url", *urls_in("cp932") * 50, f"{PLAIN}/上海"]
    rows, notes = read(tmp_path / "a.txt", "\r\n".join(lines).encode(encoding))
    assert rows == [(line,) for line in lines]
    assert encoding.upper() in notes


@pytest.mark.parametrize("block", [7, 1 << 22])
@pytest.mark.parametrize(("encoding", "given"), [("utf-8", None), ("cp932", "cp932")])
def test_bytes_that_do_not_decode_stop_the_run(tmp_path, monkeypatch, encoding, given, block):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", block)
    data = f"{PLAIN}/東京の天気\r\n".encode(encoding) * 200 + b"\x81 \r\n"
    with pytest.raises(FormatError, match=r"line 201: the text is not valid .*--encoding"):
        read(tmp_path / "a.txt", data, encoding=given)


def test_a_line_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "LONGEST_ROW", 99)
    with pytest.raises(FormatError, match="line 2: a line is longer than 64 MiB"):
        read(tmp_path / "a.txt", "url\n" + PLAIN * 9)


@pytest.mark.parametrize(
    ("saved_as", "options", "is_said"),
    [("euc_jp", [], True), ("euc_jp", ["--encoding", "euc-jp"], False), ("utf-16", [], False)],
)
def test_a_quiet_run_still_states_a_guess(tmp_path, saved_as, options, is_said):
    (path := tmp_path / "a.txt").write_text("\n".join(urls_in("euc_jp")), saved_as)
    result = CliRunner().invoke(main, ["keys", str(path), "-q", *options])
    guess = f"{path}: read as EUC-JP, which is a guess: if it is wrong, give --encoding\n"
    assert (result.exit_code, result.stderr) == (0, guess * is_said)
    assert "/記事/東京の天気" in result.stdout


def test_a_guess_about_a_site_list_is_stated(tmp_path):
    urls, sites = tmp_path / "urls.txt", tmp_path / "sites.txt"
    urls.write_text("https://例え.jp/お知らせ/1", "utf-8")
    sites.write_text("例え.jp/お知らせ", "cp932")
    result = CliRunner().invoke(main, ["keys", str(urls), "-q", "--match", str(sites)])
    assert result.stdout.endswith(",例え.jp/お知らせ\n")
    assert result.stderr == (
        f"{sites}: read as Shift_JIS (cp932), which is a guess: "
        "if it is wrong, save the list as UTF-8\n"
    )


@pytest.mark.parametrize("start", [b"", codecs.BOM_UTF8])
@pytest.mark.parametrize("cut", [0, 4, 29])
def test_text_that_fits_no_encoding_is_broken_utf_8(tmp_path, start, cut):
    lines = [f"{PLAIN}/記事/東京の天気".encode()] * 30
    lines[cut] = lines[cut][:-1]
    with pytest.raises(FormatError, match=f"line {cut + 2}: the text is not valid UTF-8"):
        read(tmp_path / "a.csv", b"\n".join([start + b"url", *lines, b""]))


def test_a_cut_character_below_the_first_lines_does_not_spoil_the_guess(tmp_path):
    rows = "url\n" + "http://a.jp/café\n" * 30
    (path := tmp_path / "a.csv").write_bytes(rows.encode() + b"http://a.jp/caf\xc3\n")
    with pytest.raises(FormatError, match="line 32: the text is not valid UTF-8"):
        read(path)
