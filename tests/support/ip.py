"""ip/ folders of the small video cores."""

from support.video import images

from sonoflow.board.deployment import TestFrame
from sonoflow.hw.backends.ip import write_ip
from sonoflow.hw.boards import load_board
from sonoflow.hw.sim.simulation import expected_output


def packaged(built, folder, clock_mhz=100, board=None, **options):
    frames = built.core.shell.test_frames(images(built, 2))
    write_ip(
        folder,
        rtl=built.rtl,
        board=board or load_board("pynq-z2"),
        model="the test's network",
        simulated=True,
        clock_mhz=clock_mhz,
        test_frames=[TestFrame(frame, expected_output(built.graph, frame), None) for frame in frames],
        frame_cycles=1.05 * built.design.cycles / built.design.bus.active_share,
        **options,
    )
    return folder
