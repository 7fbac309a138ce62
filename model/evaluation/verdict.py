"""Whether a trained model is better than no model at all. Needs no torch."""

from sonoflow.model.networks.checkpoint import Description


def why_worse(input_psnr: float, output_psnr: float) -> str | None:
    """A sentence with the figures if the output is further from the reference than the input was."""
    if output_psnr >= input_psnr:
        return None
    return (
        f"The model is {input_psnr - output_psnr:.2f} dB worse than its input: on held-out patients, its "
        f"output scores {output_psnr:.2f} dB and its input {input_psnr:.2f} dB. Train it for more steps, or "
        "start from the shipped weights with `sonoflow train --pretrained`."
    )


def why_checkpoint_is_worse(description: Description) -> str | None:
    """Goes by the scores of the last run that trained it. Checkpoints of format 1 record none."""
    last = description.history[-1] if description.history else {}
    return why_worse(last["input_psnr"], last["psnr"]) if "psnr" in last else None
