import json
import sys

import pyarrow as pa
import pyarrow.parquet as pq

COMMAND = [sys.executable, "-m", "urlnorm_df.cli", "keys"]
URL, N1URL, N2URL = "https://Example.com/a#b", "http://example.com/a/", "http://example.com"


def save(path, urls=(URL, "-")):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        pq.write_table(pa.table({"url": pa.array(urls, pa.string())}), path)
    else:
        path.write_text("".join(f"{n},{url}\n" for n, url in [("n", "url"), *enumerate(urls)]))
    return path


def files_in(folder):
    return sorted(
        path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()
    )


def statuses(run):
    return [file.status for file in run.files]


def rows(*numbers):
    urls = [f"https://example.com/{n}" for n in numbers]
    return pa.table({"n": numbers, "url": urls, "day": [f"a b:{n % 2}" for n in numbers]})


def numbers_in(folder):
    found = [row for f in folder.rglob("*.parquet") for row in pq.ParquetFile(f).read().to_pylist()]
    assert all(row["n1url"] == f"http://example.com/{row['n']}/" for row in found)
    return sorted(row["n"] for row in found)


def printed(job, source, **options):
    output = source.parent / "printed.jsonl"
    job(f"{source.parent}/[{source.name[0]}]{source.name[1:]}", output, overwrite=True, **options)
    return [json.loads(line) for line in output.read_text().splitlines()]
