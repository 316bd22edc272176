"""English words that say nothing of a text's subject."""

import re

STOP_WORDS = frozenset(
    re.findall(
        r"\S+",
        """a about after again all also am an and any are aren't as at be because been before being both
        but by can can't cannot could couldn't did didn't do does doesn't doing don't during each for from
        had has hasn't have haven't having he her here hers him his how i if in into is isn't it its just
        me more most my no nor not of on once only or other our ours own same she should shouldn't so some
        such than that the their theirs them then there these they this those through to too until us very
        was wasn't we were weren't what when where which while who whom why will with won't would wouldn't
        you your yours""",
    )
)
