"""Why a node cannot be compiled."""


class Refusal(Exception):
    def __init__(self, reason: str, remedy: str) -> None:
        super().__init__(f"{reason}. Remedy: {remedy}.")
        self.reason, self.remedy = reason, remedy


class RefusedUpstream(Exception):
    """An input comes from a node that was refused, so this node cannot be judged any further."""


def require(condition: object, reason: str, remedy: str) -> None:
    if not condition:
        raise Refusal(reason, remedy)


def retrained(change: str) -> str:
    """The remedy for a change after which a trained network computes something else."""
    return f"{change}. That changes the result, so fine-tune the network afterwards"
