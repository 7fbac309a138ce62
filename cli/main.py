"""The `sonoflow` command."""

import sys
from importlib import import_module
from importlib.metadata import version
from typing import Annotated

from typer import Exit, Option, Typer

from sonoflow.board.errors import SonoflowError, UsageError

COMMANDS = (
    "build",
    "finn",
    "train",
    "quantize",
    "search",
    "pack",
    "enhance",
    "compare",
    "evaluate",
    "virtual",
    "phantoms",
    "doctor",
    "setup",
)
DEVELOPERS_COMMANDS = ("bench", "fit_costs", "study")  # they run, but --help does not list them

app = Typer(
    help="Train an ultrasound enhancement network, and compile it into a pixel-exact FPGA accelerator."
    "\n\nStart with `sonoflow build --board pynq-z2`. Every command explains itself with --help.",
    epilog="sonoflow is for research and engineering. It is not a medical device.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for name in (*COMMANDS, *DEVELOPERS_COMMANDS):
    # What follows `virtual`'s script is the script's own.
    passes_on = (
        {"ignore_unknown_options": True, "allow_interspersed_args": False} if name == "virtual" else {}
    )
    command = getattr(import_module(f"sonoflow.cli.{name}"), name)
    app.command(context_settings=passes_on, hidden=name in DEVELOPERS_COMMANDS)(command)


def print_version(asked: bool) -> None:
    if asked:
        print(f"sonoflow {version('sonoflow')}")
        raise Exit


@app.callback()
def common_options(
    _: Annotated[bool, Option("--version", callback=print_version, help="Print the version.")] = False,
) -> None:
    pass


def main() -> None:
    try:
        app()
    except (SonoflowError, OSError) as error:
        from sonoflow.model.console import printable

        print(*map(printable, f"sonoflow: {error}".split("\n")), sep="\n", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)


if __name__ == "__main__":
    main()
