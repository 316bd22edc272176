"""Every `cairn` that a test forks has imported this.

A write gives up on `similar` in a fraction of a second. On a busy machine that would decide what a test sees.
"""

from cairn_gateway.tools import similar
from cairn_search import actions

similar._TIMEOUT_S = 9
actions._OPENING_TIMEOUT_S = 5
