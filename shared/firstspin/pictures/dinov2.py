"""What a picture shows, as the DINOv2 vision transformer sees it."""

import numpy as np
from PIL import Image

from firstspin.arrays import Pixels, Scores
from firstspin.pictures.decoding import SIDE
from firstspin.pictures.embedding import Embedding, pretrained, unit

MODEL = "facebook/dinov2-small"

_MARGIN = SIDE % 14 // 2  # the model reads whole patches of 14 × 14 pixels
_CHANNEL_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
_CHANNEL_SPREAD = np.array([0.229, 0.224, 0.225], np.float32) * 255


class Dinov2(Embedding):
    name = "dinov2"

    def embed(self, pixels: Pixels) -> Scores:
        """The class token and the mean patch token, at equal length, joined."""
        model = pretrained("Dinov2Model", MODEL)
        import torch

        square = np.asarray(Image.fromarray(pixels).resize((SIDE, SIDE)))
        levels = (square[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN] - _CHANNEL_MEAN) / _CHANNEL_SPREAD
        with torch.inference_mode():
            output = model(torch.from_numpy(levels).permute(2, 0, 1)[None])
        tokens = output.last_hidden_state[0].numpy()
        return unit(np.hstack([unit(tokens[0]), unit(tokens[1:].mean(axis=0))]))
