import pytest
from running import Covey


@pytest.fixture
def covey(tmp_path, monkeypatch):
    """The test runs in a folder of its own, and what it has started ends with it."""
    monkeypatch.chdir(tmp_path)
    for name in ("XDG_CACHE_HOME", "XDG_STATE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    program = Covey()
    yield program
    program.close()
