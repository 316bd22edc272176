"""The tools behind `cairn learn`. No agent reads these replies, so they may be large."""

from base64 import b64encode
from collections.abc import Sequence
from typing import Annotated

from cairn_api.v1 import learning_pb2 as pb
from cairn_gateway import replies
from cairn_gateway.arguments import Arguments, Positive, described
from cairn_gateway.replies import Json
from cairn_gateway.request import Visit
from cairn_gateway.tools.tool import MEMORIES, STRING, Id, array_of, object_of, tool

_MODEL_TIMEOUT_S = 50.0


class Vectors(Arguments):
    """Turns texts into vectors with the server's model, and stores nothing. Credentials are masked first."""

    texts: Annotated[Sequence[str], described("Up to 64 of 1,000 characters. Blank ones are left out.")] = ()


@tool("learn_vectors", object_of(model=STRING, vectors=array_of(STRING)), is_listed=False)
async def vectors(visit: Visit, arguments: Vectors) -> Json:
    masked = await visit.call(visit.services.learning.MaskSecrets, pb.MaskSecretsRequest(texts=arguments.texts))
    lent = await visit.call(visit.services.vectors.LendModel, pb.LendModelRequest(texts=masked.texts), _MODEL_TIMEOUT_S)
    return {"model": lent.model, "vectors": [b64encode(vector).decode() for vector in lent.vectors]}


class _Quote(Arguments):
    url: Annotated[str, described("The comment's link.")]
    text: Annotated[str, described("Up to 300 characters of it.")]
    path: Annotated[str, described("The file that it was about.")] = ""


class Evidence(Arguments):
    """Sets the review comments that a memory is based on.

    Only the author of its newest revision may. The review shows them as your claim, and they are never sent to an
    agent.
    """

    id: Id
    links: Annotated[Sequence[str], described("Up to 500 comments' links.")]
    pulls: Annotated[Positive, described("How many pull requests they were on.")]
    quotes: Annotated[Sequence[_Quote], described("Up to 10.")] = ()


@tool("learn_evidence", object_of(), writes=pb.SetEvidenceRequest, is_listed=False)
async def set_evidence(visit: Visit, arguments: Evidence) -> Json:
    await visit.call(visit.services.learning.SetEvidence, pb.SetEvidenceRequest(**arguments.model_dump()))
    return {}


class Proposals(Arguments):
    """The rules that cite review comments, each with its `state` and those `links`, 50 a page."""

    scope: Annotated[str, described("It, its ancestors and personal. By default, all that you read.")] = ""
    cursor: Annotated[str, described("The `next_cursor` of the page before.")] = ""


@tool("learn_proposals", object_of(notice=STRING, results=MEMORIES, next_cursor=STRING), is_listed=False)
async def list_proposals(visit: Visit, arguments: Proposals) -> Json:
    request = pb.ListProposalsRequest(scope=visit.scope_to_read(arguments.scope), cursor=arguments.cursor)
    page = await visit.call(visit.services.learning.ListProposals, request)
    return replies.with_notice({"results": []} | replies.plain(page))


class _Repeat(Arguments):
    id: Id
    day: Annotated[str, described("A date, in UTC.")]
    comments: Annotated[Positive, described("How many of that day raised the rule.")]


class Repeats(Arguments):
    """Records how often reviewers raised approved rules.

    Each rule and day keeps its highest count, so nothing is counted twice. Hidden, purged and unapproved memories are
    skipped.
    """

    repeats: Annotated[Sequence[_Repeat], described("Up to 5,000.")] = ()


@tool("learn_repeats", object_of(), writes=pb.SetRepeatsRequest, is_listed=False)
async def set_repeats(visit: Visit, arguments: Repeats) -> Json:
    await visit.call(visit.services.learning.SetRepeats, pb.SetRepeatsRequest(**arguments.model_dump()))
    return {}
