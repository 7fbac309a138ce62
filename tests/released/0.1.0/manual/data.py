from pathlib import Path

from sonoflow.cli.api import open_enhancer
from sonoflow.model.evaluation import evaluate_folder
from sonoflow.model.media.enhancement import enhance_file, enhance_folder
from sonoflow.model.media.problems import Skipped

# Skipped names each bad file, and raises at the end if there were any.
with Skipped() as skipped, open_enhancer(model="ssc-unet", on="int") as enhancer:
    enhance_file(Path("scan.dcm"), Path("enhanced.dcm"), enhancer)
    enhance_folder(Path("exams"), Path("enhanced"), enhancer, skipped)
    print(evaluate_folder(Path("pairs"), enhancer, skipped).output.psnr)
