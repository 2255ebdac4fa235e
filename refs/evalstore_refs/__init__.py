"""Names to hashes: compare-and-swap, a log for each name, and revision syntax."""

from evalstore_refs.names import RefName
from evalstore_refs.refs import Entry, RefConflict, Refs
from evalstore_refs.revisions import Revision

__all__ = ["Entry", "RefConflict", "RefName", "Refs", "Revision"]
