import csv
import gzip
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.formats.support import read
from urlnorm_df.errors import FormatError
from urlnorm_df.formats import decoding
from urlnorm_df.formats.delimited import reading as delimited

A, B = "https://example.com/a", "https://example.org/b"
CLEAN = f"id,url,note\n007,{A},x\n8,{B},\n"
ROWS = [("id", "url", "note"), ("007", A, "x"), ("8", B, "")]
HEADLESS = ("column_1", "column_2")


@pytest.fixture
def file(tmp_path):
    return tmp_path / "in.csv"


@pytest.fixture(params=["one block", "many blocks"])
def blocks(request, monkeypatch):
    if request.param == "many blocks":
        monkeypatch.setattr(decoding, "BLOCK_BYTES", 23)
        monkeypatch.setattr(delimited, "_SAMPLE_LINES", 8)


@pytest.mark.usefixtures("blocks")
@pytest.mark.parametrize(
    ("data", "note"),
    [
        (CLEAN, ""),
        (CLEAN.rstrip(), ""),
        (gzip.compress(CLEAN[:20].encode()) + gzip.compress(CLEAN[20:].encode()), ""),
        (CLEAN.encode("utf-8-sig"), ""),
        (CLEAN.encode("utf-16"), ""),
        (CLEAN.replace("\n", "\r\n"), ""),
        (CLEAN.replace("\n", "\r"), ""),
        (CLEAN.replace(",", ";"), "cells split by semicolons"),
        (CLEAN.replace(",", "\t"), "cells split by tabs"),
        (CLEAN.replace(",", "|"), "cells split by bars"),
        (
            "sep=:\n" + CLEAN.replace(A, f'"{A}"').replace(B, f'"{B}"').replace(",", ":"),
            "a sep= line",
        ),
        ("Report, May\n\n" + CLEAN, "skipped 2 rows above the table"),
        ("URL,,\nSite:,https://example.com,\n" + CLEAN, "skipped 2 rows above the table"),
        ("\n" * 300 + CLEAN, "skipped 300 rows above the table"),
        ('The "best" links\n' + CLEAN, "skipped 1 row above the table"),
        (CLEAN.replace("\n8", "\n\n,,\n8") + " \n", "skipped 3 blank rows"),
        (CLEAN.replace("x\n", "x,\n").replace(f"{B},", f"{B},,"), ""),
        (CLEAN.replace(f"{B},", B), "added empty cells to 1 short row, the first on line 3"),
    ],
)
def test_a_file_as_people_save_it(file, data, note):
    assert read(file, data) == (ROWS, note)


@pytest.mark.parametrize(
    ("name", "data", "rows"),
    [
        ("a.csv", f"n;link\n1,5;{A}\n2,5;{B}\n", [("n", "link"), ("1,5", A), ("2,5", B)]),
        ("a.csv", f"1,5;{A}\n2,5;{B}\n", [("column_1", "column_2"), ("1,5", A), ("2,5", B)]),
        ("a.csv", f"1,-\n2,{B}\n", [("column_1", "column_2"), ("1", "-"), ("2", B)]),
        ("a.csv", f"x,\ny,{B}\n", [("column_1", "column_2"), ("x", ""), ("y", B)]),
        ("a.csv", f"{A},1\n{B},2\n", [("column_1", "column_2"), (A, "1"), (B, "2")]),
        ("a.csv", f"Title\nn,link\n1,-\n2,{B}\n", [("n", "link"), ("1", "-"), ("2", B)]),
        ("a.csv", f"n,link\n1,url\n2,{B}\n", [("n", "link"), ("1", "url"), ("2", B)]),
        ("a.csv", f"Period,May\n\nn,link\n1,{A}\n", [("n", "link"), ("1", A)]),
        ("a.csv", f"n,link\n\n1,-\n2,{A}\n", [("n", "link"), ("1", "-"), ("2", A)]),
        (
            "a.csv",
            f"page,,kind\n-,x,url\n{A},y,z\n",
            [("page", "", "kind"), (*"-x", "url"), (A, *"yz")],
        ),
        ("a.csv", f"Period,May,\n,,\n,link,n\n0,{A},x\n", [("", "link", "n"), ("0", A, "x")]),
        ("a.csv", f",link\n0,{A}\n", [("", "link"), ("0", A)]),
        ("a.csv", f'url\n"{A},1"\n{B},2\n', [("url",), (f"{A},1",), (f"{B},2",)]),
        ("a.csv", f"{A},1\n{B}\n{A},1,2\n", [("url",), (f"{A},1",), (B,), (f"{A},1,2",)]),
        ("a.csv", f'n,url\n"1\r\n2",{A}\n', [("n", "url"), ("1\r\n2", A)]),
        ("a.txt", f'{A},1\n{B},"2\n', [("url",), (f"{A},1",), (f'{B},"2',)]),
        ("a.txt", f'"{A}\n{B}"\n', [("url",), (f'"{A}',), (f'{B}"',)]),
        ("a.txt", f"junk\n-\n{A}\n", [("url",), ("junk",), ("-",), (A,)]),
        (
            "a.txt",
            f"no page, sorry\n{A},1\n{B}\n",
            [("url",), ("no page, sorry",), (f"{A},1",), (B,)],
        ),
        ("a.txt", f"{A}\nurl\n{B}\n", [("url",), (A,), ("url",), (B,)]),
        ("a.txt", f"-\nurl\n{B}\n", [("url",), ("-",), ("url",), (B,)]),
        ("a.txt", f"not a url\n{A}\n", [("url",), ("not a url",), (A,)]),
        ("a.txt", f"ftp://site/link\n{A}\n", [("url",), ("ftp://site/link",), (A,)]),
        ("a.txt", f"Page URL\n{A}\n", [("Page URL",), (A,)]),
        ("a.txt", f"URL\n{A}\n", [("URL",), (A,)]),
        ("a.txt", f"n\turl\n1\t{A}\n", [("n", "url"), ("1", A)]),
        ("a.csv", f",Clicks\nurl,2024\n{A},1\n", [("url", "2024"), (A, "1")]),
        ("a.csv", f",Report,May\nn,url,2024\n1,{A},3\n", [("n", "url", "2024"), ("1", A, "3")]),
        ("a.csv", f",Report,May\nto,url,%\nx,{A},3\n", [("to", "url", "%"), ("x", A, "3")]),
        ("a.csv", "n,url\n", [("n", "url")]),
        # An index of URLs or hosts has no name, and a row may lack its URL.
        ("a.csv", f",count\n{A},2\n{B},1\n", [("", "count"), (A, "2"), (B, "1")]),
        ("a.csv", f",to,kind\na.com,{A},img\n", [("", "to", "kind"), ("a.com", A, "img")]),
        (
            "a.tsv",
            f"\t\tok\nx\t{A}\t\ny\t{B}\tTrue",
            [("", "", "ok"), ("x", A, ""), ("y", B, "True")],
        ),
        ("a.csv", f",img\n{A},video\n", [HEADLESS, ("", "img"), (A, "video")]),
        ("a.csv", f",7\n{A},2\n", [HEADLESS, ("", "7"), (A, "2")]),
        # A row whose only cell says `url`.
        ("a.tsv", f"kind\tpage\nimg\t{A}\nurl\t\n", [("kind", "page"), ("img", A), ("url", "")]),
        ("a.tsv", f"page\tkind\n\turl\n{A}\timg\n", [("page", "kind"), ("", "url"), (A, "img")]),
        ("a.csv", f"kind,page\nimg,{A}\nurl\n", [("kind", "page"), ("img", A), ("url", "")]),
        ("a.csv", f"Site,{B}\n\nurl\n{A}\n", [("url",), (A,)]),
        # Names that read as hosts, and hosts that read as names.
        ("a.csv", f"url,file.name\n{A},a.png\n", [("url", "file.name"), (A, "a.png")]),
        ("a.csv", f"user.id;page.url\nx;{A}\n", [("user.id", "page.url"), ("x", A)]),
        ("a.csv", f"user.id,target\nx,{A}\n", [("user.id", "target"), ("x", A)]),
        ("a.csv", f"page.url\n{A}\n", [("page.url",), (A,)]),
        ("a.csv", "url,user.id\n", [("url", "user.id")]),
        ("a.csv", f"URL,example.com\n\nurl,n,m\n{A},1,2\n", [("url", "n", "m"), (A, "1", "2")]),
        ("a.csv", f"url,a.com\nimg,{A}\n", [HEADLESS, ("url", "a.com"), ("img", A)]),
        ("a.txt", f"my.link\n{A}\n", [("url",), ("my.link",), (A,)]),
        # Rows of junk between the header and the first URL.
        ("a.csv", f"n,link\na,b\n\nc,d\ne,{A}\n", [("n", "link"), (*"ab",), (*"cd",), ("e", A)]),
        (
            "a.csv",
            f"n,m,o\n1,-,a\n\nb,c,d\ne,{A},f\n",
            [(*"nmo",), (*"1-a",), (*"bcd",), ("e", A, "f")],
        ),
        (
            "a.csv",
            f"n,to,,\na,-,b,c\nd,{A},e,f\n",
            [("n", "to", "", ""), (*"a-bc",), ("d", A, "e", "f")],
        ),
        (
            "a.csv",
            f"a,-,\nb,-,c\nd,{A},e\n",
            [(*HEADLESS, "column_3"), ("a", "-", ""), (*"b-c",), ("d", A, "e")],
        ),
        # Titles that hold a URL, and rows that must not be taken for them.
        ("a.csv", f"Site,{B}\nPeriod,May\n\nurl,n\n{A},1\n", [("url", "n"), (A, "1")]),
        ("a.csv", f"Site,{B}\n\nPage,n,m\n{A},1,2\n", [("Page", "n", "m"), (A, "1", "2")]),
        ("a.csv", f"Site,{B}\nPage,n,m\n{A},1,2\n", [("Page", "n", "m"), (A, "1", "2")]),
        ("a.csv", f"{B},\n,\nPage,n\n{A},1\n", [("Page", "n"), (A, "1")]),
        ("a.csv", f"{B},1\n\nurl,n\n{A},2\n", [HEADLESS, (B, "1"), ("url", "n"), (A, "2")]),
        ("a.csv", f"example.com\n{B}\n\nurl,n\n{A},1\n", [("url", "n"), (A, "1")]),
        ("a.csv", f"x,{B}\nlink,y\n{A},z\n", [HEADLESS, ("x", B), ("link", "y"), (A, "z")]),
        ("a.csv", "", [("url",)]),
    ],
)
def test_layouts(tmp_path, name, data, rows):
    assert read(tmp_path / name, data)[0] == rows


@pytest.mark.parametrize(
    "above",
    [
        f"Landing page URL,Clicks\n{A},1",
        f"Page,Clicks\n(not set),5\n{A},1\n{A},2",
        f"Name,Home\nkim,{A}",
        f"{A},1",
        f"1,{A}",
        f"kim,{A}\nann,{A}",
        f"{A},\n{A},",
    ],
)
@pytest.mark.parametrize("below", [f"Rank,Referrer\n1,{B}", f"Page,n\n{B},1"])
def test_a_second_header_does_not_make_titles_of_the_rows_above_it(file, above, below):
    rows, _ = read(file, f"{above}\n\n{below}\n")
    assert sum(row.count(A) for row in rows[1:]) == above.count(A)


@pytest.mark.parametrize(
    "index",
    [[0, 1, 2], ["a", "b", "url"], [["a", "a", "b"], ["x", "y", "x"]]],
    ids=["numbers", "words", "two levels"],
)
@pytest.mark.parametrize(
    "columns",
    [
        {"page": ["-", A, B], "kind": ["url"] * 3},
        {"kind": ["url", "x", "x"], "target": ["", A, B]},
        {"link": ["url", A, B]},
        {"loc": ["url", A, B], "clicks": ["3", "4", "5"]},
        {"url": ["-", A, B], "kind": ["URL"] * 3},
        {"target": ["junk", A, B], "kind": ["x"] * 3},
        {0: [A, A, B], 1: ["url"] * 3},
    ],
)
def test_a_csv_as_pandas_saves_it(file, columns, index):
    text = pytest.importorskip("pandas").DataFrame(columns, index=index).to_csv()
    assert read(file, text) == (list(map(tuple, csv.reader(io.StringIO(text)))), "")


@pytest.mark.parametrize("title", [",Report,", ",,May", ",Clicks,Views", "Site,Shop,"])
def test_a_title_with_empty_cells_is_no_header(file, title):
    assert read(file, f"{title}\nurl,n,m\n{A},1,2\n")[0] == [("url", "n", "m"), (A, "1", "2")]
    assert read(file, f"{title}\nn,m,url\n1,2,{A}\n")[0] == [("n", "m", "url"), ("1", "2", A)]


@pytest.mark.usefixtures("blocks")
@pytest.mark.parametrize(
    ("data", "message"),
    [
        (CLEAN + f'9,"{A},x\n10,{B},y\n', "line 4: a quote is never closed"),
        (CLEAN + f'9,"{A},x\n10,"{B}",y\n', "line 4: a quote is not closed, .* on line 5"),
        (CLEAN + f"9,{A},x\n" * 20 + f"9,{A},1,x\n", "line 24: 4 cells, where the table has 3"),
        (CLEAN + f"9,{A},1,\n", "line 4: 4 cells"),
        (CLEAN + f"9,{A},\0\n", "line 4: the text holds .*, so it is not valid UTF-8"),
        (CLEAN.encode("utf-16")[:-1], "line 3: the text is not valid UTF-16"),
        (gzip.compress(CLEAN.encode() * 9)[:-12], "cannot be read"),
    ],
)
def test_a_broken_file_names_its_cause_and_line(file, data, message):
    with pytest.raises(FormatError, match=f"in.csv.*{message}"):
        read(file, data)


@pytest.mark.usefixtures("blocks")
@pytest.mark.parametrize(
    "text",
    [
        f'n,url\n1,"{A}\n2,{B}"',
        f'url\ttitle\n{A}\t"Hello\n{B}\tmid\n{A}\tworld"\n{B}\tx\n',
        f'url,size\n{A},"5\n{B},3"\n',
        f'id\ttitle\turl\n1\t"Al\t-\n2\t12"\t{A}\n',
        f'id,title,url\n1,"Al,\n2,x,{B}\n3,12",{A}\n',
        'path,size\n/a,"5\n/b,3"\n',
    ],
)
def test_two_stray_quotes_swallow_no_rows(file, text):
    with pytest.raises(FormatError, match=r"line 2: a quote runs on to line .*--no-quotes"):
        read(file, text)
    assert len(read(file, text, quotes=False)[0]) == len(text.splitlines())
    assert "inside quoted cells" in read(file, text, quotes=True)[1]


def test_a_cell_of_several_lines_may_hold_a_link(file):
    for note in f"See\n{B}\nand, too", "stack:\n/lib/a.py, line 3":
        assert read(file, f'url,note\n{A},"{note}"\n')[0][1:] == [(A, note)]


@pytest.mark.parametrize(("above", "line"), [("", 1), (CLEAN, 4)])
def test_a_row_of_too_many_cells_is_refused(file, above, line):
    with pytest.raises(FormatError, match=f"line {line}: 100,002 cells, .* limit is 100,000"):
        read(file, above + "1" + "," * 100_001)


def test_commas_in_a_quoted_cell_are_not_counted_as_cells(file):
    assert read(file, f'url,n\n{A},"{"," * 200_000}"\n')[0][1] == (A, "," * 200_000)


def test_options_override_detection(file):
    data = f'a:b\nп:"{B[8:]}\n'.encode("cp1251")
    options = {"encoding": "cp1251", "delimiter": ":", "quotes": False}
    assert read(file, data, **options, header=True)[0] == [("a", "b"), ("п", f'"{B[8:]}')]
    assert read(file, CLEAN, header=False)[0][1:] == ROWS
    assert read(file, CLEAN, skip_lines=1, header=True)[0] == ROWS[1:]
    assert read(file, f"1,{A}\n", format="list")[0] == [("url",), (f"1,{A}",)]


CELLS = st.text(st.sampled_from('a é,;"\r\n\t\\\x01\u2028\ufeff'), max_size=5)


@settings(max_examples=80)
@given(st.lists(st.tuples(CELLS, CELLS), max_size=12), st.sampled_from(",;\t|"), st.integers(8, 99))
def test_every_cell_survives_at_any_block_size(tmp_path_factory, rows, delimiter, block):
    rows = [("a", "url", "b"), *[(first, A, last) for first, last in rows]]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(decoding, "BLOCK_BYTES", block)
        patch.setattr(delimited, "_SAMPLE_LINES", 2)
        path = tmp_path_factory.getbasetemp() / "any.csv"
        assert read(path, text.getvalue(), quotes=True)[0] == rows
