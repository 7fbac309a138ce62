import numpy as np
from sonoflow.board.driver import Accelerator

accelerator = Accelerator()
image = np.zeros((40, 60), np.uint8)
print(accelerator.enhance(image).shape)

for enhanced in accelerator.stream(accelerator.deployment.cine()[:2]):
    print(enhanced.mean())
