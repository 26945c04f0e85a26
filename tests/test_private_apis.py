"""The private names that Valuer uses of numba and uvicorn, which their caps are for."""

import asyncio
import inspect
import tomllib
from importlib.metadata import version

import numba
import pytest
import uvicorn
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys
from packaging.requirements import Requirement
from packaging.version import Version
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.server import ServerState
from uvicorn.supervisors import Multiprocess

from tests.support.fixtures import ROOT


@pytest.mark.parametrize("name", ["numba", "uvicorn"])
def test_the_next_minor_release_is_not_allowed(name):
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    allowed = next(r for r in map(Requirement, listed) if r.name == name).specifier
    installed = Version(version(name))
    assert installed in allowed
    assert f"{installed.major}.{installed.minor + 1}" not in allowed


def test_numbas_cache():
    assert isinstance(numba.njit(cache=True)(test_numbas_cache)._cache, FunctionCache)
    assert len(inspect.signature(FunctionCache.load_overload).parameters) == 3
    assert len(inspect.signature(FunctionCache._load_overload).parameters) == 3
    assert callable(FunctionCache.flush)
    assert callable(rtsys.initialize)


def test_uvicorns_protocol_and_supervisor():
    config, loop = uvicorn.Config(lambda: None, log_config=None), asyncio.new_event_loop()
    protocol = HttpToolsProtocol(config, ServerState(), {}, loop)
    loop.close()
    names = """_unset_keepalive_if_required send_400_response on_headers_complete
        on_message_complete parser transport loop headers scope"""
    assert [name for name in names.split() if not hasattr(protocol, name)] == []
    protocol.on_message_begin()
    assert protocol.url == b""
    assert callable(Multiprocess.keep_subprocess_alive)
    assert "self.processes" in inspect.getsource(Multiprocess.__init__)
