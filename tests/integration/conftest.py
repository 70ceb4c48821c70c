import pytest
from support.sandbox import Sandbox


@pytest.fixture
def sandbox(tmp_path):
    host = Sandbox(tmp_path)
    yield host
    host.close()
