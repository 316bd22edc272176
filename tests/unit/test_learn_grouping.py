"""Grouping without comparing all pairs, and what counts as chatter."""

import random
from itertools import combinations, product

import pytest

from cairn_cli.learn.comments import Comment
from cairn_cli.learn.grouping import Space, groups
from cairn_cli.learn.themes import Finder, Theme
from cairn_cli.learn.wording import says_nothing


def test_groups_are_those_of_average_link_over_all_pairs():
    chance = random.Random(1)
    centres = [[chance.gauss() for _ in range(64)] for _ in range(6)]
    texts = [{f"subject{at % 6}": 1, f"word{chance.randrange(200)}": 1} for at in range(60)]
    space = Space(texts, [0.0] * 64, 0.5)
    points = [space.point(words, [chance.gauss(x, 0.8) for x in centres[at % 6]]) for at, words in enumerate(texts)]
    alike = {(a, b): points[a].likeness(points[b]) for a, b in product(range(60), repeat=2)}
    exact = [[at] for at in range(60)]
    while True:
        pairs = combinations(exact, 2)
        best, one, other = max((sum(map(alike.get, product(a, b))) / len(a) / len(b), a, b) for a, b in pairs)
        if best < 0.2:
            break
        exact.remove(other)
        one += other
    assert sorted(groups(points, 0.2)) == sorted(map(sorted, exact))
    assert len(exact) == 6


def test_without_a_model_words_decide_and_one_pull_request_is_no_theme():
    said = [(1, "Wrap the error with fmt.Errorf"), (2, "wrap this error using fmt.Errorf"), *[(3, "Sort imports")] * 2]
    comments = [Comment(n, f"https://x.example/{n}", str(pull), text, "") for n, (pull, text) in enumerate(said)]
    (theme,) = Finder(comments, lambda texts: dict.fromkeys(texts, ())).themes([])
    assert {comment.id for comment in theme.comments} == {0, 1}


@pytest.mark.parametrize(
    "text",
    [
        "LGTM 🎉",
        "Nice use of `pathlib`!",
        "Good catch, thanks @ann!",
        "Fixed in 3fa9c21.",
        ":+1:",
        "> Use it\n\nok",
        "谢谢",
    ],
)
def test_small_talk_says_nothing(text):
    assert says_nothing(text)
    for more in ("Use pathlib.", "请加锁", "Nice catch, it leaks the handle", "Great but slow"):
        assert not says_nothing(f"{text}. {more}")


@pytest.mark.parametrize(
    ("paths", "shared"),
    [
        (["a/b.py", "a/b.py"], ["a/b.py"]),
        (["a/b/c.py", "a/b/d.py", "a/b/e/f.py", "README.md"], ["a/b/**/*.py"]),
        (["a/c.py", "b/d.py"], ["**/*.py"]),
        (["a/c.py", "a/d.go"], ["a/**"]),
        (["a/c.py", "b/d.go"], []),
    ],
)
def test_a_theme_names_the_paths_that_its_comments_share(paths, shared):
    assert Theme([Comment(1, "", "", "", "", path) for path in paths], 0).paths == shared
