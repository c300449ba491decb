import shutil

import pytest

from tests.etl.support import numbers_in
from urlnorm_df.etl import add_keys


@pytest.fixture
def keyed(tmp_path):
    def numbers(source):
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        add_keys(source, f"{tmp_path}/out/")
        return numbers_in(tmp_path / "out")

    return numbers
