"""A service with the log on, and a named key for each of a lender's people."""

import shutil
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

from tests.support.running import Server, Workspace, serving

ROLES = {"ann": "value", "bob": "value", "rita": "review", "adam": "admin"}


@contextmanager
def lender(folder, trained_store, names, *options, **variables):
    """Has the `server`, the `workspace`, the `keys`, and by each name a client with that key."""
    workspace = Workspace(folder)
    for name in names:
        shutil.copytree(trained_store.models / name, workspace.models / name)
    keys = {
        name: workspace.run("keys", "add", name, "--role", role).out.strip()
        for name, role in ROLES.items()
    }
    with ExitStack() as stack:
        server = stack.enter_context(
            serving(workspace.models, "--log", *options, cwd=folder, **variables)
        )
        people = {
            name: stack.enter_context(
                Server(base_url=server.url, headers={"X-API-Key": key}, timeout=90)
            )
            for name, key in keys.items()
        }
        yield SimpleNamespace(server=server, workspace=workspace, keys=keys, **people)
