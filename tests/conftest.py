import gc

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture
def without_collector():
    """Hypothesis has a callback in the garbage collector, where a KeyboardInterrupt is lost."""
    gc.disable()
    yield
    gc.enable()
