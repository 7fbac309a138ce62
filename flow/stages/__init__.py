"""One module a stage.

A stage reruns when any code that its module can reach has changed. So each imports only what it uses,
and imports torch and FINN inside `run`, where a build with nothing to do does not wait for them.
Stages that run side by side import at the top, as two threads can tangle a library's first import.
"""
