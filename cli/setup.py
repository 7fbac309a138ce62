"""`sonoflow setup`: fetch ahead of time what a build would fetch on first need."""


def setup() -> None:
    """Install Verilator and the virtual board's Python now, so that later commands need no network."""
    from sonoflow.hw.tools import board_python, verilator
    from sonoflow.hw.tools.toolchain import tools_folder

    verilator()
    board_python()
    print(f"The tools are ready in {tools_folder()}")
