import pytest

from ships import Ship


@pytest.fixture
def aurora(tmp_path_factory):
    with Ship(tmp_path_factory.mktemp("aurora"), "aurora") as ship:
        yield ship


@pytest.fixture
def borealis(tmp_path_factory):
    with Ship(tmp_path_factory.mktemp("borealis"), "borealis") as ship:
        yield ship
