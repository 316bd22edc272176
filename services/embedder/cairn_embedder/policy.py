"""What identifies a model, where its floor lies, and how a memory is cut into chunks for it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

CountTokens = Callable[[str], int]

_SENTENCE_END = re.compile(r"(?<=[.!?。])(?=\s)|(?<=\n)(?=\n)")
# WordPiece reads any very long word as one unknown token, so tokens alone would not bound a chunk.
_MAX_CHARS_PER_TOKEN = 12

MINILM = "Xenova/all-MiniLM-L6-v2"  # the first default, which installs of that time still run
GRANITE = "ibm-granite/granite-embedding-30m-english"
SHORT_NAMES = {"english": GRANITE, "multilingual": "ibm-granite/granite-embedding-107m-multilingual"}
DEFAULT_MODELS = {
    "local": GRANITE,
    "ollama": "nomic-embed-text",
    "openai": "text-embedding-3-small",
}
# For a query and for a document, as each family was trained.
_PREFIXES = {"nomic-embed-text": ("search_query: ", "search_document: "), "e5-": ("query: ", "passage: ")}

# No question here has anything to do with any statement, so their cosines show a model's background.
UNRELATED_QUESTIONS = (
    "how long should lentils soak",
    "who painted the chapel ceiling?",
    "why does the linker report a missing symbol",
    "symptoms of a sprained ankle",
    "When is the next lunar eclipse?",
    "mortgage interest deduction",
)
UNRELATED_STATEMENTS = (
    "The ferry leaves the north pier twice a day in winter, and bicycles travel free.",
    "Feature flags are removed two releases after they are switched on for everyone.",
    "Otters wrap themselves in kelp so that they do not drift while they sleep.",
    "The goalkeeper may hold the ball for a few seconds before the referee steps in.",
    "Invoices are numbered per customer, and a credit note refers to the invoice that it corrects.",
    "A cello is tuned in fifths, one octave below the viola.",
)
_FLOOR_SHARE = 0.2


@dataclass(frozen=True)
class ModelSpec:
    """All that decides a text's vector. A change to any of it builds new vectors."""

    provider: str
    name: str
    query_prefix: str
    document_prefix: str
    chunk_tokens: int
    pooling: str = "mean"  # of a local model; a provider pools for itself
    revision: str = ""  # of a local model: its commit on the hub, or `sha256:` and the digest of its folder

    @property
    def lacks_revision(self) -> bool:
        return self.provider == "local" and not self.revision

    @property
    def is_folder(self) -> bool:
        return self.revision.startswith("sha256:")

    @property
    def source(self) -> str:
        """Where a local model's files are found."""
        return f"{self.name}@{self.revision}" if self.revision and not self.is_folder else self.name


def usual_prefixes(model_name: str) -> tuple[str, str]:
    return next((pair for family, pair in _PREFIXES.items() if family in model_name.lower()), ("", ""))


def floor_above(background: float) -> float:
    """A fixed share of the way from unrelated to identical, which carries over between models."""
    return background + _FLOOR_SHARE * (1 - background)


def halves(text: str) -> tuple[str, str]:
    """Splits near the middle, between words where there are any."""
    middle = len(text) // 2
    space = max(text.rfind(" ", middle // 2, middle), text.rfind("\n", middle // 2, middle))
    cut = space if space > 0 else middle
    return text[:cut], text[cut:]


def _pieces(text: str, count_tokens: CountTokens, budget: int) -> Iterator[tuple[str, int]]:
    if len(text) <= budget * _MAX_CHARS_PER_TOKEN and (size := count_tokens(text)) <= budget:
        yield text, size
    else:
        for half in halves(text):
            yield from _pieces(half, count_tokens, budget)


def chunk(title: str, body: str, count_tokens: CountTokens, max_tokens: int) -> list[str]:
    """Whole sentences, packed. Each chunk starts with the title, which says what it is about."""
    heading, heading_size = next(_pieces(title, count_tokens, max_tokens // 3))
    budget = max_tokens - heading_size
    chunks, used = [""], 0
    for sentence in _SENTENCE_END.split(body):
        for piece, size in _pieces(sentence, count_tokens, budget):
            if used + size > budget:
                chunks.append("")
                used = 0
            chunks[-1] += piece
            used += size
    return [f"{heading}\n{text.strip()}".strip() for text in chunks]
