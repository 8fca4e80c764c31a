"""The kinds of model that can be trained: one for each learned recipe."""

from dataclasses import dataclass
from typing import Any, Literal

from numpy.typing import NDArray

Array = NDArray[Any]
# Every model gives three maps. `inside` is high in each object. `centre` is highest in its middle,
# where it is the object's score. `body` is a nucleus's core, or a rod with its surroundings.
INSIDE, CENTRE, BODY = range(3)
MAPS = 3


@dataclass(frozen=True)
class Kind:
    """Lengths are in the pixels of an image at `scale=1`."""

    name: str
    objects: Literal["nuclei", "rods"]
    light: Literal["transmitted", "emitted"]
    downsample: float
    """How many pixels one of the network's is wide."""
    object_width: float
    """The diameter of a disk with the area of a usual object."""
    pixel_size_um: float | None

    @property
    def channels(self) -> int:
        return 3 if self.light == "transmitted" else 1

    @property
    def oversampling(self) -> float:
        """Examples are kept this much finer than the network sees them, so turning them does not
        blur them."""
        return min(self.downsample, 1.5)


KINDS = {
    kind.name: kind
    for kind in (
        Kind("bacilli", "rods", "transmitted", 4, 26, None),
        Kind("nuclei-fluorescence", "nuclei", "emitted", 1, 28, 0.6),
        Kind("nuclei-he", "nuclei", "transmitted", 2, 30, 0.25),
    )
}
