"""Finds what recurs across pull requests, and the approved rule that already says it. docs/learning.md explains how."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from statistics import fmean

from cairn_cli.context.word_matching import count_words
from cairn_cli.learn import wording
from cairn_cli.learn.comments import Comment
from cairn_cli.learn.grouping import Point, Space, Vector, groups, mean, total
from cairn_cli.output import Json

Embed = Callable[[Iterable[str]], Mapping[str, Vector]]

_EMBEDDED_CHARS = 500
_CODE_LINES = 4
_TITLE_WEIGHT = 3
_USUAL_COMMENTS, _USUAL_RULES = 30, 10
_LEAST_LIKENESS_TO_CHATTER, _MARGIN_FOR_CHATTER = 0.3, 0.05
_FULL_COHESION = 0.4  # past it, a few copies of one sentence would outrank what many say in their own words
_LEAST_REQUEST, _CLEAR_REQUEST = 0.2, 0.4
_WEIGHT_OF_DOUBTFUL = 0.01  # it may be a terse rule, or in another language, so it is listed, but last


@dataclass(frozen=True)
class Recipe:
    """What `evals/themes.py` tunes."""

    share_of_words: float = 0.6
    least_likeness: float = 0.2
    weight_of_code: float = 0.4
    least_likeness_to_rule: float = 0.18


@dataclass
class Theme:
    comments: list[Comment]  # the most typical first
    score: float
    rule: Json | None = None

    @property
    def id(self) -> str:
        """Made from its oldest comment, so it is the same on every machine, and does not change as the theme grows."""
        return sha256(min((comment.id, comment.url) for comment in self.comments)[1].encode()).hexdigest()[:8]

    @property
    def pulls(self) -> int:
        return len({comment.pull for comment in self.comments})

    @property
    def paths(self) -> list[str]:
        """The narrowest file or glob that fits three quarters of its comments, if one does."""
        fitting: Counter[str] = Counter()
        for path in (comment.path for comment in self.comments if comment.path):
            *folders, name = path.split("/")
            kinds = [f"*.{name.rpartition('.')[2]}", ""] if "." in name[1:] else [""]
            starts = ["/".join([*folders[:depth], "**"]) for depth in range(len(folders), -1, -1)]
            fitting.update([path, *(f"{start}/{kind}".rstrip("/") for kind in kinds for start in starts)])
        shared = [glob for glob, count in fitting.items() if count >= 0.75 * len(self.comments) and glob != "**"]
        return sorted(shared, key=lambda glob: ("*" in glob, "." not in glob.rpartition("/")[2], -len(glob)))[:1]


def _embedded_text(comment: Comment) -> str:
    return (wording.prose(comment.text) or wording.with_code(comment.text))[:_EMBEDDED_CHARS].strip()


def _words(comment: Comment, weight_of_code: float) -> dict[str, float]:
    words = wording.telling_words(wording.with_code(comment.text))
    for place in ("\n".join(comment.code.split("\n")[-_CODE_LINES:]), comment.path):
        for word in wording.telling_words(place) if weight_of_code else ():
            words[word] = words.get(word, 0) + weight_of_code
    return words


def _cohesion(points: Sequence[Point], pulls: Sequence[str]) -> float:
    """The mean similarity of two comments on different pull requests."""
    by_pull = defaultdict(list)
    for point, pull in zip(points, pulls, strict=True):
        by_pull[pull].append(point)
    parts = [total(own) for own in by_pull.values()]
    whole = total(parts)
    across = whole.product(whole) - sum(part.product(part) for part in parts)
    return across / (whole.size**2 - sum(part.size**2 for part in parts))


class _Tone:
    """How much a comment sounds like chatter, and how much like something that reviews ask for."""

    def __init__(self, vectors: Mapping[str, Vector]) -> None:
        self.usual = mean([vectors[text] for text in wording.REQUESTS])
        self._space = Space([], self.usual, 0)
        self._kinds = [
            [self._space.point({}, vectors[text]) for text in texts] for texts in (wording.CHATTER, wording.REQUESTS)
        ]

    def of(self, vector: Vector) -> tuple[float, float]:
        point = self._space.point({}, vector)
        chatter, request = (max(map(point.product, kind)) for kind in self._kinds)
        return chatter, request


def _is_chatter(chatter: float, request: float) -> bool:
    return chatter >= max(_LEAST_LIKENESS_TO_CHATTER, request - _MARGIN_FOR_CHATTER)


class Finder:
    """Finds the themes in some comments. Without a model, `embed` gives empty vectors, and words alone decide."""

    def __init__(self, comments: Iterable[Comment], embed: Embed) -> None:
        self._embed = embed
        texts = {comment: _embedded_text(comment) for comment in comments if not wording.says_nothing(comment.text)}
        texts = {comment: text for comment, text in texts.items() if text}
        vectors = embed([*wording.CHATTER, *wording.REQUESTS, *texts.values()])
        tone = _Tone(vectors)
        self._tones = {comment: tone.of(vectors[text]) for comment, text in texts.items()}
        self._vectors = {
            comment: vectors[text]
            for comment, text in texts.items()
            if not (wording.may_be_chatter(comment.text) and _is_chatter(*self._tones[comment]))
        }
        self.comments = sorted(self._vectors, key=lambda comment: (comment.id, comment.url))  # without the chatter
        self._centre = mean([self._vectors[comment] for comment in self.comments], tone.usual, _USUAL_COMMENTS)

    def themes(self, rules: Sequence[Json], recipe: Recipe = Recipe()) -> list[Theme]:
        """Returns the themes, the best first. `rules` only label them, so approving a rule changes no theme."""
        words = {comment: _words(comment, recipe.weight_of_code) for comment in self.comments}
        themes = sorted(self._grouped(words, recipe), key=lambda theme: -theme.score)
        if themes and rules:
            self._name_rules(themes, rules, words, recipe)
        return themes

    def _grouped(self, words: Mapping[Comment, dict[str, float]], recipe: Recipe) -> Iterable[Theme]:
        space = Space(list(words.values()), self._centre, recipe.share_of_words)
        points = [space.point(words[comment], self._vectors[comment]) for comment in self.comments]
        for group in groups(points, recipe.least_likeness):
            whole = total(points[at] for at in group)
            group.sort(key={at: -round(points[at].product(whole), 4) for at in group}.__getitem__)
            theme = Theme([self.comments[at] for at in group], 0)
            chatter, request = map(fmean, zip(*map(self._tones.__getitem__, theme.comments), strict=True))
            substance = fmean(map(self._has_substance, theme.comments))
            if theme.pulls < 2 or (chatter > request and (substance < 0.5 or _is_chatter(chatter, request))):
                continue
            cohesion = _cohesion([points[at] for at in group], [comment.pull for comment in theme.comments])
            theme.score = theme.pulls * min(cohesion, _FULL_COHESION) * (_LEAST_REQUEST + max(request, 0))
            theme.score *= 1 if substance > 0.5 else _WEIGHT_OF_DOUBTFUL
            yield theme

    def _has_substance(self, comment: Comment) -> bool:
        """Catches small talk that no word list holds: it is short, asks for nothing, and names none of its code."""
        return bool(
            not wording.may_be_chatter(comment.text)
            or self._tones[comment][1] >= _CLEAR_REQUEST
            or wording.is_worded_as_request(comment.text)
            or wording.telling_words(comment.text).keys() & wording.telling_words(comment.code.rpartition("\n")[2])
        )

    def _name_rules(
        self, themes: list[Theme], rules: Sequence[Json], words: Mapping[Comment, dict[str, float]], recipe: Recipe
    ) -> None:
        texts = [f"{rule['title']}\n{rule['body']}".strip()[:_EMBEDDED_CHARS] for rule in rules]
        vectors = self._embed(texts)
        counts = [count_words(f"{rule['title']}\n" * _TITLE_WEIGHT + rule["body"]) for rule in rules]
        rule_words = [{word: 1 + math.log(count) for word, count in counted.items()} for counted in counts]
        # Rules and comments differ in style, so each kind is centred on its own mean.
        centre = mean([vectors[text] for text in texts], self._centre, _USUAL_RULES)
        of_comments, of_rules = (
            Space([*words.values(), *rule_words], own, recipe.share_of_words) for own in (self._centre, centre)
        )
        points = [of_rules.point(own, vectors[text]) for own, text in zip(rule_words, texts, strict=True)]
        for theme in themes:
            whole = total(of_comments.point(words[comment], self._vectors[comment]) for comment in theme.comments)
            products = list(map(whole.product, points))
            if max(products) >= recipe.least_likeness_to_rule * math.sqrt(max(whole.product(whole), 1e-9)):
                theme.rule = rules[products.index(max(products))]
