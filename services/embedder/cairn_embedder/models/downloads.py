"""Finds a model's files: in a folder, in the user's cache, or on the Hugging Face hub.

A model is a folder, a hub name, or a hub name with `@` and a revision.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError, HFValidationError, LocalEntryNotFoundError

from cairn_core.errors import Unavailable

# The models that Cairn names, as they were measured. A commit with other weights makes installs embed all again.
COMMITS = {
    "ibm-granite/granite-embedding-30m-english": "9b5b096411652ec1189c68fcfb90d0a82c5b45af",
    "ibm-granite/granite-embedding-107m-multilingual": "d6cffd338414d6a1c1f5decfad5fec62eebc90d5",
    "Xenova/all-MiniLM-L6-v2": "751bff37182d3f1213fa05d7196b954e230abad9",
    "cross-encoder/ms-marco-MiniLM-L6-v2": "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    "cross-encoder/nli-deberta-v3-xsmall": "a150876415327c80daeff35ca6f68f5ed8cf5c24",
}


def _on_hub(model: str) -> tuple[str, str | None]:
    repository, _, revision = model.partition("@")
    return repository, revision or COMMITS.get(repository)


def _is_absent(failure: EntryNotFoundError) -> bool:
    """As against the hub not answering. A mirror of the hub says it with a bare 404."""
    cause = failure.__cause__
    is_404 = isinstance(cause, HfHubHTTPError) and cause.response.status_code == 404
    return is_404 or not isinstance(failure, LocalEntryNotFoundError)


def _in_cache(model: str, name: str) -> object:
    """A path, None if the hub was never asked, or the hub client's mark for a file that does not exist."""
    if Path(model).is_dir():
        return Path(model, name)
    repository, revision = _on_hub(model)
    with suppress(HFValidationError):
        return try_to_load_from_cache(repository, name, revision=revision)
    return None


def cached_file(model: str, name: str) -> Path | None:
    found = _in_cache(model, name)
    return Path(found) if isinstance(found, str | Path) and Path(found).exists() else None


def optional_file(model: str, name: str, *, needs_answer: bool = False) -> Path | None:
    """None if the model has no such file. Unless it needs an answer, also if the hub cannot be asked."""
    if _in_cache(model, name) is not None:
        return cached_file(model, name)
    repository, revision = _on_hub(model)
    try:
        return Path(hf_hub_download(repository, name, revision=revision))
    except Exception as failure:
        if needs_answer and not (isinstance(failure, EntryNotFoundError) and _is_absent(failure)):
            raise Unavailable(f"the model {model} could not be downloaded ({type(failure).__name__})") from None
    return None


def model_file(model: str, choices: Sequence[str]) -> Path:
    """The first of the choices that the model has. Once one is cached, the hub is not asked again."""
    for find in (cached_file, partial(optional_file, needs_answer=True)):
        for name in choices:
            if found := find(model, name):
                return found
    raise Unavailable(f"the model {model} has no {' or '.join(choices)}")
