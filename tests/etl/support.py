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
