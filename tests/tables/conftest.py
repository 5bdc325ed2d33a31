import gzip

import pytest


@pytest.fixture
def write(tmp_path):
    def written(content, name="table.csv"):
        content = content.encode() if isinstance(content, str) else content
        path = tmp_path / name
        path.write_bytes(gzip.compress(content) if name.lower().endswith(".gz") else content)
        return path

    return written


@pytest.fixture
def tiny_blocks(monkeypatch):
    """Cuts even a small file into many pieces."""
    monkeypatch.setattr("jaeda.io.text_file.BLOCK_BYTES", 64)
    monkeypatch.setattr("jaeda.io.csv.delimited.UNTIDY_BYTES", 24)
    monkeypatch.setattr("jaeda.io.frames.PIECE_CELLS", 16)
    monkeypatch.setattr("jaeda.io.pairing._PIECE_CELLS", 16)
