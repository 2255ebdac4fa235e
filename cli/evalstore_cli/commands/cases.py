from collections.abc import Iterator

import click

from evalstore.analysis.cases import CaseSet
from evalstore.cases.slices import THIN_SLICE
from evalstore_cli import options
from evalstore_cli.terminal import emit, note, table, write_bytes


@click.command("cases")
@click.argument("files", metavar="[FILE]...", nargs=-1)
@options.by
@options.fields
@click.option("--dump", is_flag=True, help="Print the cases as they are read, as JSON Lines.")
@options.as_json
def command(
    files: tuple[str, ...], by: tuple[str, ...], fields: dict[str, str | list[str]], dump: bool, as_json: bool
) -> None:
    """Check the project's cases, or those in each FILE, and count them by split and slice."""
    project = options.open_project(required=not files, fields=fields or None)
    if dump:
        write_bytes(project.dump_cases(*files))
    else:
        found = project.cases(*files, by=by)
        note(*found.notes)
        emit(found, as_json, lambda: _lines(found))


def _lines(found: CaseSet) -> Iterator[str]:
    splits = ", ".join(f"{name} {count:,}" for name, count in found.splits.items())
    yield from table(
        [
            ("cases", f"{found.cases:,}"),
            ("splits", splits),
            ("dataset version", found.dataset_version),
            ("inputs version", found.inputs_version),
        ]
    )
    names = list(found.splits) if len(found.splits) > 1 else []
    for field, slices in found.slices.items():
        rows = [
            (
                label,
                f"{part.cases:,}",
                *(f"{part.splits[name]:,}" for name in names),
                _thinness(part.thin, len(found.splits)),
            )
            for label, part in slices.items()
        ]
        yield from ("", *table([(field, "cases", *names, ""), *rows], right=range(1, len(names) + 2)))
    if any(part.thin for slices in found.slices.values() for part in slices.values()):
        yield from ("", f"thin: fewer than {THIN_SLICE} cases in a split, so only a large change can show there")


def _thinness(thin: list[str], splits: int) -> str:
    return "thin" if len(thin) == splits else f"thin in {', '.join(thin)}" if thin else ""
