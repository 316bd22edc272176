from tests.support.workplace import work

__all__ = ["work"]
