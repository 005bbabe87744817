"""What a picture shows, as SigLIP sees it. Trained on captions, it knows styles and scenes."""

from functools import cache
from typing import Any

import numpy as np
from PIL import Image

from firstspin.arrays import Pixels, Scores
from firstspin.pictures.embedding import Embedding, pretrained, unit

MODEL = "google/siglip-base-patch16-224"

_SIDE = 224  # the size it was trained at; at 128 it sees something quite different


class Siglip(Embedding):
    name = "siglip"

    def embed(self, pixels: Pixels) -> Scores:
        model = _model()
        import torch

        levels = np.asarray(Image.fromarray(pixels).resize((_SIDE, _SIDE)), np.float32) / 127.5 - 1
        with torch.inference_mode():
            output = model(torch.from_numpy(levels).permute(2, 0, 1)[None].to(model.dtype))
        return unit(output.pooler_output[0].float().numpy())


@cache
def _model() -> Any:
    model = pretrained("SiglipVisionModel", MODEL)
    import torch

    # bfloat16 is three times as fast where the processor has it, and far slower where it has not.
    has_bfloat16 = torch.cpu.get_capabilities().get("avx512_bf16")
    return model.to(torch.bfloat16) if has_bfloat16 else model
