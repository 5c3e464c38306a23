"""For a plugin that resumes its own runs, as a batch does: the record, and the usual questions."""

from taskp_history.checks import check_commit, check_environment, check_superseded
from taskp_history.children import child_id
from taskp_history.family import NAME as LINEAGE_KEY
from taskp_history.locking import Claim
from taskp_history.questions import Questions
from taskp_history.reader import summaries
from taskp_history.rejoining import earlier_claim
from taskp_history.siblings import Siblings
from taskp_history.store import children

__all__ = [
    "LINEAGE_KEY",
    "Claim",
    "Questions",
    "Siblings",
    "check_commit",
    "check_environment",
    "check_superseded",
    "child_id",
    "children",
    "earlier_claim",
    "summaries",
]
