import shutil

import pytest

from tests.support.cycle import Cycle
from tests.support.fixtures import EARLIER
from tests.support.running import Workspace


@pytest.fixture(scope="session")
def first_version(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("first"))
    spec = workspace.save('learners = ["kriging", "residual_trees"]', "spec.toml")
    workspace.train(EARLIER, "--spec", spec, "--strata", "kind")
    return workspace


@pytest.fixture
def new_cycle(first_version, tmp_path_factory):
    """Makes copies of one model of the town, each with an empty log."""
    cycles = []

    def made():
        workspace = Workspace(tmp_path_factory.mktemp("cycle"))
        shutil.copytree(first_version.models, workspace.models)
        cycles.append(Cycle(workspace))
        cycles[-1].log.check()
        return cycles[-1]

    yield made
    for cycle in cycles:
        cycle.log.close()


@pytest.fixture
def cycle(new_cycle):
    return new_cycle()
