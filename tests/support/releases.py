"""Released versions, for tests of what they stored."""

import pytest

from tools.releases import NoHistory, released


def release_or_skip(version):
    try:
        return released(version)
    except NoHistory as reason:
        pytest.skip(str(reason))
