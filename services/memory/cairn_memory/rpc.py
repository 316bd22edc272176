"""The features, joined into one servicer."""

from importlib import import_module

import grpc

from cairn_memory.briefs.rpc import BriefCalls
from cairn_memory.conflicts.rpc import ConflictCalls
from cairn_memory.files.rpc import FileCalls
from cairn_memory.hints.rpc import HintCalls
from cairn_memory.imports.batches.rpc import BatchCalls
from cairn_memory.imports.rpc import ImportCalls
from cairn_memory.learning.rpc import LearningCalls
from cairn_memory.notes.rpc import NoteCalls
from cairn_memory.notifications.rpc import NotificationCalls
from cairn_memory.oversight.rpc import OversightCalls
from cairn_memory.reviews.rpc import ReviewCalls
from cairn_memory.rules.rpc import RuleCalls
from cairn_memory.secrets.rpc import SecretCalls
from cairn_memory.short_ids.rpc import ShortIdCalls
from cairn_memory.skills.rpc import SkillCalls
from cairn_memory.status.rpc import StatusCalls
from cairn_memory.tables.rpc import TableCalls
from cairn_memory.tasks.rpc import TaskCalls
from cairn_memory.tiles.rpc import TileCalls
from cairn_memory.usage.rpc import UsageCalls
from cairn_memory.views.rpc import ViewCalls


class MemoryService(
    BatchCalls,
    BriefCalls,
    ConflictCalls,
    FileCalls,
    HintCalls,
    ImportCalls,
    LearningCalls,
    NoteCalls,
    NotificationCalls,
    OversightCalls,
    ReviewCalls,
    RuleCalls,
    SecretCalls,
    ShortIdCalls,
    SkillCalls,
    StatusCalls,
    TableCalls,
    TaskCalls,
    TileCalls,
    UsageCalls,
    ViewCalls,
):
    """All features' calls. Add a new feature to this list. mypy checks that no call of a gRPC service is missing."""

    def add_to(self, server: grpc.aio.Server) -> None:
        """Serves each gRPC service whose generated class a feature inherits."""
        for base in type(self).__mro__:
            if base.__module__.endswith("_pb2_grpc"):
                getattr(import_module(base.__module__), f"add_{base.__name__}_to_server")(self, server)
