"""What the recipes do to an image's levels before `infer`. docs/steps.md defines `expose`."""

import numpy as np

from cytomill.train.kinds import Array, Kind

EMISSION_GAMMA = 0.375
LEAST_INTEGER_RANGE = 32


def expose(image: Array, kind: Kind) -> Array:
    """Gives u8 pixels with a last axis of the kind's channels."""
    is_integer = image.dtype.kind != "f"
    if kind.light == "emitted":
        grey = image.max(axis=2) if image.ndim == 3 else image
        low, high = np.percentile(grey, [0.5, 99.99])
        span = max(high - low, LEAST_INTEGER_RANGE if is_integer else 1e-300)
        levels = np.clip((grey[..., None] - low) / span, 0, 1) ** EMISSION_GAMMA
    elif image.dtype == np.uint8:
        return image
    else:
        white, high = 256 if is_integer else 1, np.percentile(image, 99.9)
        while 1.1 * white < high:
            white *= 4
        levels = np.clip(image / (white - 1 if white >= 256 else white), 0, 1)
    return np.asarray(np.rint(255 * levels), np.uint8)
