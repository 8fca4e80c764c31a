"""Scenes that are drawn, to show the network what marked images seldom do: empty fields, crowds,
and objects on plain backgrounds."""

import io
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw
from scipy import ndimage

from cytomill.train.exposure import EMISSION_GAMMA, expose
from cytomill.train.kinds import Array, Kind
from cytomill.train.scenes import Scene, make_scene

# In the network's pixels.
SIDE = 176
# How much red, green and blue each stain absorbs.
HAEMATOXYLIN, EOSIN, DAB = (0.65, 0.70, 0.29), (0.07, 0.99, 0.4), (0.27, 0.57, 0.78)
KERATIN, GREEN_INK = (0.55, 1.0, 0.5), (1.0, 0.4, 0.6)
FUCHSIN, METHYLENE_BLUE = (0.14, 1.0, 0.42), (1.0, 0.55, 0.16)


def log_uniform(random: Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def clouds(random: Generator, side: int, cells: int) -> Array:
    """Smooth noise, with about that many bumps a side and a spread of about 1."""
    coarse = Image.fromarray(random.standard_normal((cells + 1, cells + 1), np.float32))
    return np.asarray(coarse.resize((side, side), Image.Resampling.BICUBIC))


def through_jpeg(image: Array, quality: int) -> Array:
    file = io.BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=quality)
    return np.asarray(Image.open(file))


def photograph(random: Generator, levels: Array, noise: float, jpeg_share: float = 0.6) -> Array:
    """Gives the u8 image that a camera would, often through JPEG."""
    noisy = levels + noise * random.standard_normal(levels.shape, np.float32)
    image = np.rint(noisy).clip(0, 255).astype(np.uint8)
    return (
        through_jpeg(image, int(log_uniform(random, 18, 96)))
        if random.random() < jpeg_share
        else image
    )


def side_of(kind: Kind) -> int:
    """Scenes are drawn at their own resolution, and so as if at `scale_of(kind)`."""
    return round(SIDE * kind.oversampling)


def scale_of(kind: Kind) -> float:
    return kind.oversampling / kind.downsample


def draw_blank(random: Generator, kind: Kind) -> Scene:
    side = side_of(kind)
    light = np.exp(
        log_uniform(random, 0.01, 0.3) * clouds(random, side, int(random.integers(1, 3)))
    )
    if kind.light == "transmitted":
        colour = log_uniform(random, 1, 300) * np.exp(random.normal(0, 0.15, 3))
        image = photograph(random, light[..., None] * colour, log_uniform(random, 0.2, 6))
    elif random.random() < 0.15:
        # With little noise, rounding turns the middle of a vignetted field into a flat disk.
        y, x = np.indices(light.shape) / side - random.uniform(0.2, 0.8, (2, 1, 1))
        fall = log_uniform(random, 2, 60) * (x * x + log_uniform(random, 0.5, 2) * y * y)
        noise = log_uniform(random, 0.01, 0.3)
        image = photograph(random, random.uniform(5, 60) - fall, noise, jpeg_share=0.2)
    elif random.random() < 0.25:
        levels = log_uniform(random, 1, 40) * light - random.uniform(0, 4)
        coloured = np.dstack([levels] * 3) if random.random() < 0.4 else levels
        image = photograph(random, coloured, log_uniform(random, 0.2, 8), jpeg_share=0.85)
        image = image.astype(np.float32) if random.random() < 0.1 else image
    else:
        noise = log_uniform(random, 0.5, 100)
        # Denoising and enlarging make neighbouring pixels alike, and some sensors have stripes.
        grain = ndimage.gaussian_filter(random.standard_normal(light.shape), random.uniform(0, 6))
        grain = grain / grain.std() + random.normal(0, 0.7 * (random.random() < 0.15), (side, 1))
        # In an evenly lit field, exposure stretches the noise alone to the full range.
        glow = light * log_uniform(random, 1, 200) * (random.random() < 0.4)
        image = noise * (glow + grain + 5)
        hot = random.random(light.shape) < (3e-4 if random.random() < 0.2 else 0)
        image = (image + hot * noise * log_uniform(random, 5, 1000)).clip(0, 65535).astype("u2")
    return make_scene(expose(image, kind), np.zeros((side, side), np.int32), kind, scale_of(kind))


def ellipse(random: Generator, width: float) -> Array:
    stretch, angle = log_uniform(random, 1, 1.5) ** random.uniform(), random.uniform(0, np.pi)
    reach = int(width * stretch / 2) + 2
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    return np.asarray(np.hypot(along / stretch, across * stretch) <= width / 2, np.float32)


def cut_out_nuclei(scenes: Sequence[Scene], random: Generator) -> list[list[Array]]:
    """Gives whole nuclei, by the image that they come from. Each has its light in proportion, with
    a mean of 1, and 0 outside its outline."""
    families = []
    for scene in scenes:
        if scene.labels is None or scene.object_width < 12:
            continue
        family = []
        boxes = list(enumerate(ndimage.find_objects(scene.labels), 1))
        for index in random.permutation(len(boxes))[:12]:
            number, box = boxes[index]
            sides = zip(box, scene.labels.shape, strict=True)
            if any(side.start == 0 or side.stop == whole for side, whole in sides):
                continue
            own = scene.labels[box] == number
            if own.sum() > 0.4 * scene.object_width**2:
                light = (scene.pixels[box][..., 0] / np.float32(255)) ** (1 / EMISSION_GAMMA) + 1e-4
                family.append(np.pad(own * light / light[own].mean(), 1))
        if len(family) >= 4:
            families.append(family)
    return families


def resized_nucleus(random: Generator, nucleus: Array, width: float) -> Array:
    factor = width / (2 * np.sqrt(np.count_nonzero(nucleus) / np.pi))
    turned = np.rot90(nucleus, int(random.integers(4)))[:: random.choice([-1, 1])]
    size = [max(round(side * factor), 3) for side in turned.shape[::-1]]
    light, cover = (
        np.asarray(Image.fromarray(np.float32(plane)).resize(size, Image.Resampling.BILINEAR))
        for plane in (turned, turned > 0)
    )
    return np.where(cover > 0.5, light / np.maximum(cover, 0.5), 0)


def pack(random: Generator, shapes: Sequence[Array], side: int, tries: int) -> tuple[Array, Array]:
    """Drops nuclei where there is room, and gives the labels and the light. Where two overlap, the
    one that is deeper there gets the pixel."""
    margin = max(max(shape.shape) for shape in shapes)
    labels = np.zeros((side + 2 * margin,) * 2, np.int32)
    depths, light, summed = (np.zeros(labels.shape, np.float32) for _ in range(3))
    own_depths = [ndimage.distance_transform_edt(shape > 0) for shape in shapes]
    most_overlap, variety = random.uniform(0.02, 0.3), random.uniform(0.05, 0.4)
    for number in range(1, tries + 1):
        index = int(random.integers(len(shapes)))
        shape, depth = shapes[index], own_depths[index]
        top, left = random.integers(0, side + margin, 2)
        area = np.s_[top : top + shape.shape[0], left : left + shape.shape[1]]
        under = labels[area][shape > 0]
        if np.count_nonzero(under) > most_overlap * len(under):
            continue
        taken, lit = depth > depths[area], shape * np.exp(random.normal(0, variety))
        labels[area][taken], depths[area][taken] = number, depth[taken]
        light[area][taken] = lit[taken]
        summed[area] += lit
    if random.random() < 0.3:
        light += random.uniform() * (summed - light)
    else:
        seams = ndimage.maximum_filter(labels, 2) != ndimage.minimum_filter(labels, 2)
        light *= 1 - random.uniform(0, 0.6) * seams
    inner = np.s_[margin:-margin, margin:-margin]
    return np.unique(labels[inner], return_inverse=True)[1].reshape(side, side), light[inner]


def packed_grid(random: Generator, width: float, side: int) -> tuple[Array, Array]:
    """Disks in rows, as close as they go. Random packing never covers as much."""
    pitch, is_staggered = width * random.uniform(0.97, 1.2), random.random() < 0.6
    y, x = np.indices((side, side)) + random.uniform(0, pitch, (2, 1, 1))
    row_pitch = pitch * (0.87 if is_staggered else 1)
    nearest, labels = np.full((side, side), width / 2), np.zeros((side, side), np.int32)
    for row in (y // row_pitch, y // row_pitch + 1):
        shifted = x + is_staggered * (row % 2) * pitch / 2
        column = np.rint(shifted / pitch)
        distance = np.hypot(shifted - column * pitch, y - row * row_pitch)
        labels = np.where(distance < nearest, 1 + row * side + column, labels)
        nearest = np.minimum(distance, nearest)
    numbers = np.unique(labels, return_inverse=True)[1].reshape(side, side)
    lit = np.exp(random.normal(0, random.uniform(0, 0.2), numbers.max() + 1))
    return numbers, lit[numbers] * (numbers > 0)


def draw_nuclei(random: Generator, kind: Kind, family: Sequence[Array] = ()) -> Scene:
    """Packs real nuclei of one family, or else plain ellipses."""
    side = side_of(kind)
    width = kind.object_width * scale_of(kind) * log_uniform(random, 0.38 if family else 0.5, 1.4)
    widths = width * np.exp(random.normal(0, random.uniform(0.03, 0.25), 24))
    room = (side / width + 2) ** 2
    if family:
        nuclei = [family[i] for i in random.integers(len(family), size=len(widths))]
        shapes = [resized_nucleus(random, *pair) for pair in zip(nuclei, widths, strict=True)]
        labels, light = pack(random, shapes, side, int(room * log_uniform(random, 1, 25)))
    elif random.random() < 0.2:
        labels, light = packed_grid(random, width, side)
    else:
        shapes = [ellipse(random, each) for each in widths]
        labels, light = pack(random, shapes, side, int(room * log_uniform(random, 0.1, 8)))
    if family and random.random() < 0.5:
        light = light * np.exp(
            random.uniform(0, 0.25) * clouds(random, side, int(4 * side / width))
        )
    light = ndimage.gaussian_filter(light, random.uniform(0.5, 1.4))
    if kind.light == "emitted":
        haze = ndimage.gaussian_filter(light, width * random.uniform(0.2, 1))
        levels = light + random.uniform(0, 0.8) * random.uniform() * haze
        if family and random.random() < 0.4:
            behind = pack(random, shapes, side, int(room * random.uniform(0.1, 1)))[1]
            behind = ndimage.gaussian_filter(behind, width * random.uniform(0.18, 0.35))
            levels += random.uniform(0.1, 0.5) * behind
        image = levels + random.normal(0, log_uniform(random, 0.003, 0.08), light.shape)
    else:
        stain = np.abs(random.normal(DAB if random.random() < 0.3 else HAEMATOXYLIN, 0.08))
        density = light[..., None] * stain * random.uniform(0.6, 2)
        red_cells = pack(random, [ellipse(random, width)], side, int(room * random.uniform(0, 0.3)))
        eosin = ndimage.gaussian_filter(red_cells[1] * (labels == 0), 1) * random.uniform(0, 1.2)
        density += (eosin[..., None] + random.uniform(0, 0.6)) * np.abs(random.normal(EOSIN, 0.05))
        image = photograph(random, 245 * np.exp(-density), log_uniform(random, 0.3, 4))
    return make_scene(expose(image, kind), labels, kind, scale_of(kind))


def draw_litter(random: Generator, kind: Kind) -> Scene:
    """Flakes and strands of keratin or collagen, with specks of ink, and no nuclei."""
    side = side_of(kind)
    canvas = Image.new("F", (2 * side, 2 * side))
    pen, drift = ImageDraw.Draw(canvas), random.uniform(0, np.pi)
    spread, thickness = random.uniform(0.1, 1.5), log_uniform(random, 4, 20)
    for _ in range(int(log_uniform(random, 5, 90))):
        turns = random.normal(0, random.uniform(0.05, 0.5), int(log_uniform(random, 4, 30)))
        headings = random.normal(drift, spread) + np.cumsum(turns)
        along = np.stack([np.cos(headings), np.sin(headings)], axis=1)
        middle = random.uniform(-40, 2 * side + 40, 2) + np.cumsum(14 * along, axis=0)
        taper = np.sin(np.linspace(0.2, np.pi - 0.2, len(turns)))
        half = (
            thickness * log_uniform(random, 0.2, 1.5) * taper * random.uniform(0.4, 1, len(turns))
        )
        across = along[:, ::-1] * (-1, 1) * half[:, None]
        outline = np.concatenate([middle + across, (middle - across)[::-1]]).ravel().tolist()
        pen.polygon(outline, random.uniform(0.2, 1))
        if random.random() < 0.5:
            pen.line(
                outline[: len(outline) // 2], random.uniform(0.8, 1.3), int(random.integers(2, 8))
            )
    cover = ndimage.gaussian_filter(np.asarray(canvas.reduce(2)), random.uniform(0.5, 1.2))
    cover *= np.exp(0.25 * clouds(random, side, 20) + 0.1 * clouds(random, side, 60))
    stain = KERATIN if random.random() < 0.6 else EOSIN
    density = cover[..., None] * np.abs(random.normal(stain, 0.08)) * random.uniform(1, 3)
    specks = (clouds(random, side, 25) + clouds(random, side, 3) - random.uniform(2, 5)).clip(
        0, 0.5
    )
    density += 4 * specks[..., None] * GREEN_INK
    image = photograph(random, 245 * np.exp(-density), log_uniform(random, 0.3, 3))
    return make_scene(image, np.zeros((side, side), np.int32), kind, scale_of(kind))


def stroke(random: Generator, side: int, length: float, thickness: float) -> Array:
    """A line with round ends that may bend, at a random place. With no length, it is a disk."""
    headings = random.uniform(0, 2 * np.pi) + random.choice([0, random.normal(0, 0.15)]) * np.r_[:6]
    steps = length / 6 * np.stack([np.cos(headings), np.sin(headings)], axis=1)
    points = 2 * (random.uniform(0, side, 2) + np.cumsum([(0, 0), *steps], axis=0))
    canvas = Image.new("L", (2 * side, 2 * side))
    pen = ImageDraw.Draw(canvas)
    pen.line(points.ravel().tolist(), 255, round(2 * thickness))
    for x, y in points:
        pen.ellipse((x - thickness, y - thickness, x + thickness, y + thickness), 255)
    return np.asarray(canvas.reduce(2), np.float32) / 255


def draw_rods(random: Generator, kind: Kind) -> Scene:
    """Pink rods among blue cells, blue strands and pink disks."""
    side, unit = side_of(kind), scale_of(kind)

    def strokes(most: int, length: tuple[float, float], width: tuple[float, float]) -> list[Array]:
        lows, highs = np.transpose([length, width])
        sizes = random.uniform(lows, highs, (int(random.integers(most + 1)), 2))
        return [stroke(random, side, *(size * unit)) for size in sizes]

    labels = np.zeros((side, side), np.int32)
    pink, blue = np.zeros((side, side)), random.uniform(0, 0.08) * clouds(random, side, 4).clip(0)
    strength = log_uniform(random, 0.15, 1.1)
    for number, rod in enumerate(strokes(14, (25, 70), (5, 14)), 1):
        if np.count_nonzero(labels[rod > 0]) < 0.15 * np.count_nonzero(rod):
            labels[rod > 0.4] = number
            pink = np.maximum(pink, rod * strength * random.uniform(0.8, 1.2))
    for disk in strokes(2, (0, 0), (20, 70)):
        pink += disk * strength * (not labels[disk > 0].any())
    for other in strokes(5, (0, 20), (8, 80)) + strokes(4, (30, 200), (5, 14)):
        blue += other * random.uniform(0.1, 0.9) * (1 - 0.7 * (labels[other > 0].any()))
    fuchsin = random.normal(FUCHSIN, (0.12, 0.02, 0.12))
    density = pink[..., None] * fuchsin + blue[..., None] * random.normal(METHYLENE_BLUE, 0.08)
    density = ndimage.gaussian_filter(density, random.uniform(0.3, 1.1), axes=(0, 1))
    lamp = random.uniform(120, 245) * np.exp(-np.abs(random.normal(0, 0.15, 3)))
    image = photograph(random, lamp * np.exp(-density), log_uniform(random, 0.3, 3))
    return make_scene(image, labels, kind, unit)
