import os

import pytest
from support.programs import etcd_folder
from support.sandbox import Sandbox


@pytest.fixture
def sandbox(tmp_path):
    host = Sandbox(tmp_path)
    yield host
    host.close()


@pytest.fixture
def host(sandbox, tmp_path):
    """With etcd's tools on PATH, and a TMPDIR in which nothing may be left."""
    (tmp_path / "scratch").mkdir()
    sandbox.variables = {"TMPDIR": str(tmp_path / "scratch"), "PATH": f"{etcd_folder()}:{os.environ['PATH']}"}
    yield sandbox
    assert not list((tmp_path / "scratch").iterdir())
