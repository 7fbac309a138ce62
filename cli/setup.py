"""`sonoflow setup`: fetch ahead of time what a build would fetch on first need."""


def setup() -> None:
    """Install the simulation tools ahead of time.

    This installs Verilator and the simulated board's Python, so that later commands need no network
    connection. Otherwise each is installed when it is first needed.
    """
    from sonoflow.hw.tools import board_python, verilator
    from sonoflow.hw.tools.toolchain import tools_folder

    verilator()
    board_python()
    print(f"The tools are ready in {tools_folder()}")
