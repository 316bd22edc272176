"""Moved to `ranking`."""

from cairn_search.ranking.snippets import Snippets as Snippets
