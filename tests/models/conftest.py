import pytest

from agent.models.hosted import HostedModel
from agent.models.providers import PROVIDERS


@pytest.fixture
def model_of(provider):
    """A provider's model, at the stand-in's address."""
    return lambda id, name="some-model", timeout=30: HostedModel(
        PROVIDERS[id], provider.url, "a-key", name, timeout
    )
