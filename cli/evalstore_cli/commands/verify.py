from pathlib import Path
from typing import Annotated

import typer

from evalstore.render.verification import describe_verification
from evalstore_cli import options
from evalstore_cli.shells import complete_refs
from evalstore_cli.terminal import emit


def command(
    targets: Annotated[tuple[str, ...], typer.Argument(metavar="NAME_OR_PATH", autocompletion=complete_refs)] = (),
    signers: Annotated[
        Path | None, typer.Option("--signers", metavar="FILE", help="Your allowed-signers file. The default is git's.")
    ] = None,
    require_signature: Annotated[
        bool,
        typer.Option(
            "--require-signature",
            help="Fail on anything named that no allowed signer has signed. With no name, check every pin.",
        ),
    ] = False,
    quick: Annotated[bool, typer.Option("--quick", help="Check only that each object matches its hash.")] = False,
    as_json: options.JsonFlag = False,
) -> int:
    """Check the whole store, or these runs, pins, report files, exports and bundles. Exit 1 on any fault."""
    only_files = bool(targets) and all(Path(target).exists() or Path(target).suffix for target in targets)
    project = options.open_project(required=not only_files)
    verification = project.verify(*targets, signers=signers, require_signature=require_signature, quick=quick)
    emit(verification, as_json, describe_verification(verification))
    return 0 if verification.ok else 1
