import pytest

from urlnorm_df.analysis import source, tally


@pytest.fixture
def spill(monkeypatch):
    """Call it to send small inputs down the path of large ones."""

    def shrink():
        monkeypatch.setattr(source, "BATCH_ROWS", 700)
        monkeypatch.setattr(tally, "MAX_HELD_BYTES", 2000)
        monkeypatch.setattr("urlnorm_df.storage.spill.SHARES", 3)

    return shrink
