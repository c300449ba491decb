import os
import subprocess
import sys

import pytest

SCRIPT = """
import faulthandler, multiprocessing
import polars as pl
import urlnorm_df as un
from urlnorm_df.etl import add_keys

urls = [f"https://example.com/{n},a" for n in range(5_000)]
pl.LazyFrame({"url": urls}).with_columns(un.n1url("url")).sink_parquet("in.parquet")
open("sites.txt", "w").write("example.com\\n-\\n")

def work():
    faulthandler.dump_traceback_later(60, exit=True)
    assert len(un.normalize(urls)) == len(urls)
    source, options = "in.parquet", {"replace_keys": True, "overwrite": True, "match": "sites.txt"}
    for output in "a.csv", "b.jsonl", "c.tsv.gz", "d.jsonl", "e.jsonl", "f.arrow", "g.parquet":
        assert add_keys(source, output, column="url", **options).rows == len(urls)
        source = output
    add_keys(source, "h.csv", excel=True, **options)
    faulthandler.cancel_dump_traceback_later()

work()
child = multiprocessing.get_context("fork").Process(target=work)
child.start()
child.join()
raise SystemExit(child.exitcode)
"""


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_the_job_runs_in_a_child_whose_parent_has_used_polars(tmp_path):
    done = subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
