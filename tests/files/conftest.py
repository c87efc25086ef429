import pytest

from matfac.files import delimited, formats


@pytest.fixture
def write(tmp_path):
    """Write text or bytes to a file, and return its path."""

    def write(content, name="events.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def small_batches(monkeypatch):
    """Make a few hundred rows span many batches."""
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 300)
    monkeypatch.setattr(formats, "BATCH_ROWS", 50)
