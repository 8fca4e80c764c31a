"""The scores of bench/accuracy.py."""

import itertools
import subprocess
import sys

import cv2
import numpy as np
import pytest
from skimage import metrics

import accuracy
from harness import BIN, environment
from support.scores import Box, match_boxes, match_outlines, rand_index, variation_of_information


def test_a_box_is_hit_only_once():
    tally = match_boxes([(5, 5), (6, 6), (50, 50)], [Box(0, 0, 10, 10), Box(20, 0, 10, 10)])
    assert tally == (1, 3, 2)
    assert tally.f1 == 0.4


def test_an_outline_is_hit_by_more_than_half():
    marked = np.array([[1, 1, 1, 1, 0, 7, 7, 7, 0]])
    assert match_outlines(np.array([[1, 1, 0, 0, 0, 2, 2, 0, 3]]), marked) == (1, 3, 2)


def test_region_scores_follow_their_definitions():
    found, marked = np.random.default_rng(0).integers(1, 5, (2, 6, 7))
    pairs = itertools.combinations(zip(found.flat, marked.flat, strict=True), 2)
    agreement = np.mean([(a[0] == b[0]) == (a[1] == b[1]) for a, b in pairs])
    assert rand_index(found, marked) == pytest.approx(agreement)
    expected = metrics.variation_of_information(found, marked).sum()
    assert variation_of_information(found, marked) == pytest.approx(expected)


def test_the_program_scores_a_folder(server, tmp_path):
    marks = np.zeros((120, 200), np.uint8)
    for number in (1, 2, 3):
        cv2.circle(marks, (50 * number, 60), 13, number, -1)
    folder = tmp_path / "nuclei-fluorescence"
    folder.mkdir()
    cv2.imwrite(str(folder / "a.labels.png"), marks)
    cv2.imwrite(str(folder / "a.tif"), np.where(np.isin(marks, (1, 2)), 900, 100).astype(np.uint16))
    command = [accuracy.__file__, tmp_path, f"--programs={BIN}", f"--server={server.address}"]
    printed = subprocess.check_output([sys.executable, *command], text=True, env=environment())
    assert printed == (
        "nuclei-fluorescence, 1 image: "
        "F1 0.800, precision 1.000, recall 0.667 (2 hits, 2 found, 3 marked)\n"
    )
