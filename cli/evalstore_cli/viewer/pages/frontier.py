"""Which runs give the most for their cost."""

from evalstore.analysis.frontier import AXES
from evalstore_cli.viewer.addresses import Address
from evalstore_cli.viewer.page_templates import TemplateValues
from evalstore_cli.viewer.pages.choosing import chosen_runs
from evalstore_cli.viewer.snapshot import Snapshot
from evalstore_objects import InputError


def frontier(now: Snapshot, address: Address) -> TemplateValues:
    chosen = [] if address.sweep else chosen_runs(now, address, "/frontier", now.usual_for_frontier)
    names = tuple(dict.fromkeys(run.id for run in chosen))

    def against(axis: str) -> TemplateValues:
        front, effects, measures = now.frontier(names, address.sweep, address.split, address.measure, axis)
        return {"front": front, "effects": effects, "measures": measures, "axis": axis}

    try:
        values = against(address.axis or AXES[1])
        known = (axis for axis in AXES[1:] if any(getattr(point, axis) for point in values["front"].runs))
        return against(address.axis or next(known, AXES[1])) | {"axes": AXES[1:], "problem": None}
    except InputError as problem:
        return {"front": None, "axes": AXES[1:], "axis": address.axis, "problem": problem}
