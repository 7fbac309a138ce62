"""`sonoflow search`: the best network that a board can run at a given rate."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from typer import Option

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.cli.learning import Data, Out, Seed, Settings, Workdir, adjusted, prepare, summarise
from sonoflow.cli.options import AcceptHarm, Board, Clock, FrameSize, Reserve, parse_frame
from sonoflow.model.networks.architecture import DEFAULT
from sonoflow.model.training.recipe import further_recipe

if TYPE_CHECKING:
    from sonoflow.flow.search.goal import Goal


def search(
    board: Board,
    fps: Annotated[float, Option(metavar="N", help="Require the network to reach this frame rate.")],
    data: Data,
    out: Out,
    frame: FrameSize = None,
    clock: Clock = None,
    reserve: Reserve = None,
    also: Annotated[
        list[str] | None,
        Option(
            metavar="WxH@FPS[,lut=N,...]",
            help="Also require this frame size and rate, within any resource limits that you add. Repeat "
            "the option for more.",
        ),
    ] = None,
    steps: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Train the winner for this many batches. Each finalist's trial takes a tenth as many.",
        ),
    ] = None,
    seed: Seed = None,
    settings: Settings = None,
    workdir: Workdir = None,
    accept_harm: AcceptHarm = False,
) -> None:
    """Find and train the best network for a board and frame rate.

    The search chooses the channel counts and bit widths of an SSC U-Net, and trains the best candidate on
    your scans. To resume an interrupted search, give the same command again.

    \b
    Example:
      sonoflow search --board pynq-z2 --fps 200 --data scans --out best.safetensors
    """
    from sonoflow.flow.engines.models import ModelFile
    from sonoflow.flow.request import choose_clock
    from sonoflow.flow.scoring.verdict import admit
    from sonoflow.flow.search import results
    from sonoflow.flow.search.ancestry import ancestry
    from sonoflow.flow.search.finalists import FinalistTrainer, choose_finalists
    from sonoflow.flow.search.goal import Goal
    from sonoflow.hw.boards import load_board
    from sonoflow.hw.emit.shell import DMA
    from sonoflow.model.data.training_set import load_training_set
    from sonoflow.model.media.problems import Skipped

    target = load_board(board, reserve)
    size = ModelFile.find(None).frame(parse_frame(frame))
    goal = Goal(target, size, fps, choose_clock(target, DMA, clock))
    goals = [goal, *(_further_goal(text, goal) for text in also or [])]
    recipe = adjusted(further_recipe(DEFAULT["ssc-unet"]), settings, steps=steps, seed=seed)
    workdir = prepare(out, workdir, data)

    with Skipped() as skipped:
        training_set = load_training_set(data, scale=1, skipped=skipped, parent=ancestry())
        trainer = FinalistTrainer(goals, training_set, recipe, workdir)
        trials = trainer.trials(choose_finalists(goals, workdir))
        runs = trainer.full_runs(trials, accept_harm=accept_harm)
        results.write_table(trials, runs, workdir / results.TABLE)
        results.draw_plot(trials, runs, goal, workdir / results.PLOT)
        print(f"The plot of quality against rate is {workdir / results.PLOT}, and its figures are beside it.")
        if not runs or (runs[-1].failure and not accept_harm):
            raise _no_winner(goals, any_fitted=bool(runs))
        winner = runs[-1]
        print(f"The winner: {winner}.")
        results.write_winner(winner, admit(winner.failure, accept_harm=accept_harm), out)
        summarise(winner.curve, training_set, out, winner.folder / "quantized")


def _no_winner(goals: "list[Goal]", *, any_fitted: bool) -> SonoflowError:
    from sonoflow.flow.search.finalists import shipped_that_fits

    if any_fitted:
        problem = "No network that the search trained passed its verdict"
        remedy = "Lower --fps, or raise --steps. --accept-harm writes the best one as it is."
    else:
        problem = "No finalist fits once it is trained"
        remedy = "Search again with a slightly higher --fps, which picks smaller ones."
    if shipped := shipped_that_fits(goals):
        remedy += f" Or build the shipped {shipped}, which fits and passes its verdict."
    return SonoflowError(f"{problem}, so nothing was written. {remedy}")


def _further_goal(text: str, first: "Goal") -> "Goal":
    from sonoflow.flow.engines.models import ModelFile

    found = re.fullmatch(r"([^@]+)@(\d+(?:\.\d+)?)((?:,(?:lut|ff|bram36|uram|dsp)=\d{1,9})*)", text, re.ASCII)
    if not found:
        raise UsageError(f"Give --also as in 640x480@60 or 640x480@60,lut=9000,dsp=36, not {text!r}.")
    amounts = {name: int(count) for name, count in re.findall(r"(\w+)=(\d+)", found[3])}
    limits = replace(first.board.budget, **amounts) if amounts else None
    frame = ModelFile.find(None).frame(parse_frame(found[1]))
    return replace(first, frame=frame, fps=float(found[2]), limits=limits)
