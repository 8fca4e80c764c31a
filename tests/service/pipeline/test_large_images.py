"""Large images go through `cytomill run` and a server at their default limits."""

import cv2
import numpy as np

from harness import program


def tiled_out(patch, width, height):
    margins = [(0, height - patch.shape[0]), (0, width - patch.shape[1]), (0, 0)]
    return np.pad(patch, margins[: patch.ndim], "symmetric")


def run(server, path, image, pipeline):
    cv2.imwrite(str(path), image, [cv2.IMWRITE_TIFF_COMPRESSION, 1] * (path.suffix == ".tif"))
    out = path.parent / "out"
    options = ["--server", server.address, "--pipeline", pipeline, "--out", out]
    result = program("cytomill", "run", path, *options)
    assert (result.returncode, result.stderr) == (0, "")
    return cv2.imread(str(out / f"{path.stem}.result.png"), cv2.IMREAD_UNCHANGED)


def test_roberts_on_67_megapixels(server, patch, tmp_path):
    image = tiled_out(patch[..., 1], 8192, 8192)
    f = np.pad(cv2.GaussianBlur(image, (3, 3), 0), (0, 1), "edge").astype(np.float32)
    expected = cv2.convertScaleAbs(np.hypot(f[1:, :-1] - f[:-1, 1:], f[1:, 1:] - f[:-1, :-1]))
    result = run(server, tmp_path / "large.tif", image, "gaussian size=3 | roberts")
    assert np.array_equal(result, expected)


def test_laplacian_on_32_megapixels_of_colour(server, patch, tmp_path):
    image = tiled_out(patch, 7500, 4300)
    expected = cv2.filter2D(image, -1, np.array([[-1, -1, -1], [-1, 8, -1], [-1, -1, -1]]))
    assert np.array_equal(run(server, tmp_path / "large.bmp", image, "laplacian"), expected)
