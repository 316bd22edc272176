"""A limit on markdown-it's work, for the portal and the importer, which parse text that anyone may have written."""

from markdown_it.token import Token


class TooManyTokens(Exception):
    pass


class BoundedTokens(list[Token]):
    """A short text can ask for millions of tokens: lists nest, and a table pads each row to its header's width."""

    def __init__(self, most: int) -> None:
        super().__init__()
        self._most = most

    def append(self, token: Token) -> None:
        if len(self) >= self._most:
            raise TooManyTokens
        super().append(token)
