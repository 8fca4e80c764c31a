"""How `cytomill run` makes fields of several files, and of the planes of one file."""

import itertools
import os
import subprocess

import numpy as np
import pytest
import tifffile

from folders import COUNT, MASK, contents, counts, report, summary, write_field
from harness import BIN, TIMEOUT, environment

PLATE = "--match={well}_s{site}_w{channel}.tif"
RAW = "--encoding=tiff"


def noise(*shape, seed=0, dtype="u2"):
    return np.random.default_rng(seed).integers(0, 4000, shape).astype(dtype)


def write(path, image, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    tifffile.imwrite(path, image, **options)
    return image


def write_plate(folder, wells=("A1", "A2", "A10"), sites=(1, 2), channels=(1, 2, 3)):
    """Returns the images by well, site and channel."""
    places = [(well, site, channel) for well in wells for site in sites for channel in channels]
    return {
        place: write(folder / "{}_s{}_w{}.tif".format(*place), noise(8, 9, seed=seed))
        for seed, place in enumerate(places)
    }


def result(out, stem, name="input"):
    return tifffile.imread(out / f"{stem}.{name}.tif")


def calls(server, rpc):
    return server.metrics()[f'cytomill_requests_total{{rpc="{rpc}",status="OK"}}']


@pytest.mark.parametrize("flags", [(), ("--tile=16",)], ids=["field", "slide"])
def test_a_file_for_each_channel_makes_one_field(run, tmp_path, out, flags):
    images = write_plate(tmp_path / "plate")
    flat = write(tmp_path / "plate/flat.tif", noise(8, 9, seed=99, dtype="f4"))
    write(tmp_path / "plate/overview.tif", noise(3, 3))
    inputs = "--input=actin=channel:3", "--input=again=channel:02", "--input=f=file:plate/flat.tif"
    job = "output input, actin, again, f"
    done = run("plate", PLATE, "--channel=2", *inputs, RAW, *flags, job=job)
    assert "1 file that does not fit --match (plate/overview.tif " in done.stdout
    assert "1 file that --input names" in done.stdout
    assert [(row["file"], row["stem"], row["well"], row["site"]) for row in summary(out)] == [
        (f"plate/{well}_s{site}_w2.tif", f"{well}_s{site}", well, site)
        for well in ("A1", "A2", "A10")
        for site in "12"
    ]
    for (well, site, channel), image in images.items():
        for name in {1: [], 2: ["input", "again"], 3: ["actin"]}[channel]:
            np.testing.assert_array_equal(result(out, f"{well}_s{site}", name), image)
    np.testing.assert_array_equal(result(out, "A2_s1", "f"), flat)
    written = report(out, "A2_s1")
    assert written["columns"] == {"well": "A2", "site": "1"}
    assert written["inputs"] == [
        {"name": "input", "files": [f"{tmp_path}/plate/A2_s1_w2.tif"], "channel": "2"},
        {"name": "actin", "files": [f"{tmp_path}/plate/A2_s1_w3.tif"], "channel": "3"},
        {"name": "again", "files": [f"{tmp_path}/plate/A2_s1_w2.tif"], "channel": "2"},
        {"name": "f", "files": [f"{tmp_path}/plate/flat.tif"]},
    ]


@pytest.mark.parametrize(
    ("name", "pattern", "stem", "columns"),
    [
        ("my_screen_A1_s2_w1.tif", PLATE[8:], "my_screen_A1_s2", ["my_screen_A1", "2"]),
        ("my_screen_A1_s2_w1.tif", "_" + PLATE[8:], "my_screen_A1_s2", ["A1", "2"]),
        ("AS_09_D03f00d1.tif", "_{well}f{site}d{channel}.tif", "AS_09_D03f00", ["D03", "00"]),
        ("p1/A1/1.tif", "{plate}/{well}/{channel}.tif", "p1/A1", ["p1", "A1"]),
        ("w1/A1.tif", "{plate}/w{ Channel }/{well}.tif", "A1", ["in", "A1"]),
        ("A1/A1_1.tif", "{well}/{well}_{channel}.tif", "A1/A1", ["A1"]),
        ("1_A1.ome.tif", "{channel}_{well}.ome.tif", "A1.ome", ["A1"]),
        ("1.tif", "{channel}.tif", "in", []),
        ("A1_s2_w10A1B2C3D-0000-4000-8000-00000000000A.tif", PLATE[8:], "A1_s2", ["A1", "2"]),
    ],
)
def test_a_pattern_gives_the_stem_and_columns(run, tmp_path, out, name, pattern, stem, columns):
    write_field(tmp_path / "in" / name, 2)
    run("in", "--match", pattern, "--channel=1")
    (row,) = summary(out)
    assert (row["stem"], list(row.values())[8:]) == (stem, columns)


def test_a_field_that_lacks_a_channel_fails_alone(run, tmp_path, out):
    write_plate(tmp_path / "plate", sites=[1])
    (tmp_path / "plate/A2_s1_w2.tif").unlink()
    said = run("plate", PLATE, "--channel=1", "--input=b=channel:2", status=1).stderr
    assert "A2_s1_w1.tif: the field has no file of channel '2', only of 1 or 3" in said
    assert [(row["well"], row["status"]) for row in summary(out)] == [
        ("A1", "ok"),
        ("A2", "error"),
        ("A10", "ok"),
    ]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ([PLATE], "say which to process: --channel 1, 2 or 3"),
        ([PLATE, "--channel=DAPI"], "channel 'DAPI'; in their paths, {channel} is 1, 2 or 3"),
        ([PLATE, "--channel=1", "--input=a=channel:0"], "no file is of channel '0'"),
        (["--match=_s{z}_w1.tif"], "--z each makes a field of each, and --z N takes one of 1 or 2"),
        (["--match=_s{z}_w1.tif", "--z=0"], "no file is of slice '0'"),
        (["--match={well}_f{site}_w{channel}.tif"], "w1.tif, which has no '_f' before {site}"),
        (["--match={well}_s{site}_w{channel}.TIF"], "which differs from it only in letter case"),
        (["--match={well}.png"], "which does not end with '.png'"),
        (["--match=*_w{channel}.tif"], "are not wildcards"),
        (["--match={well_s1.tif"], "a brace with no partner"),
        (["--match={row}{column}.tif"], "nothing between {row} and {column}"),
        (["--match={=1+1}.tif"], "a name takes letters, digits and _"),
        (["--match={stem}.tif"], "the summaries have a column of that name"),
        ([PLATE, "--channel=1", "--group-by=wel"], "did you mean 'well'? Use well, site or file"),
        (["--group-by=well"], "name columns with --match"),
        (["--z=median"], "--z takes a slice's number, max, mean or each, not 'median'"),
        (["--t=max"], "--t takes a time point's number or each"),
        (["--page=1", "--z=each"], "--page does not go with"),
        (["--input=flat=file:flat.tif"], "there is no file called flat.tif"),
        (["--input=a=slice:1"], "NAME=channel:X or NAME=file:PATH"),
    ],
    ids=str,
)
def test_a_wrong_choice_is_refused_with_what_there_is(run, tmp_path, out, flags, words):
    write_plate(tmp_path / "plate")
    assert words in run("plate", *flags, status=2).stderr
    assert not out.exists()


def test_a_field_is_run_again_when_any_of_its_files_or_columns_changes(run, tmp_path, out):
    write_plate(tmp_path / "plate", sites=[1])
    write(tmp_path / "flat.tif", noise(8, 9))
    flags = "plate", "--channel=1", "--input=b=channel:2", "--input=f=file:flat.tif"

    def redone(pattern=PLATE):
        run(*flags, pattern, "--skip-existing")
        return [row["stem"] for row in summary(out) if row["ms"] != "0.000"]

    assert redone() == ["A1_s1", "A2_s1", "A10_s1"]
    assert redone() == []
    os.utime(tmp_path / "plate/A2_s1_w2.tif", (1, 1))
    assert redone() == ["A2_s1"]
    before = report(out, "A1_s1")["source"]
    os.utime(tmp_path / "flat.tif", (1, 1))
    assert len(redone()) == 3
    after = report(out, "A1_s1")["source"]
    assert (after["id"] == before["id"], after["stamp"] == before["stamp"]) == (True, False)
    assert len(redone("--match={position}_w{channel}.tif")) == 3
    assert list(summary(out)[0])[8:] == ["position"]


def test_other_channels_or_a_wrong_further_image_cost_a_field_no_results(run, tmp_path, out):
    write_plate(tmp_path / "plate", wells=["A1"], sites=[1])
    run("plate", PLATE, "--channel=1")
    run("plate", PLATE, "--channel=2", job=MASK)
    before = {name: data for name, data in contents(out).items() if name != "summary.csv"}
    assert {"A1_s1.objects.csv", "A1_s1.mask.png"} <= before.keys()
    (tmp_path / "flat.tif").write_text("damaged")
    run("plate", PLATE, "--channel=1", "--input=f=file:flat.tif", job="output f", status=1)
    assert contents(out).items() >= before.items()


def test_a_result_that_is_a_further_input_is_not_replaced(run, tmp_path):
    run(write_field(tmp_path / "a.tif", 2))
    said = run("a.tif", "--input=old=file:out/a.labels.tif", status=2).stderr
    assert "would replace the input out/a.labels.tif" in said


@pytest.mark.parametrize(
    ("z", "rpc"),
    [("10", "Process"), *itertools.product(["max", "mean"], ["Process", "ProcessSlide"])],
)
def test_a_file_for_each_slice_makes_a_stack(run, start_server, tmp_path, out, z, rpc):
    server = start_server(*["--max-message-bytes=2MB"] * (rpc == "ProcessSlide"))
    stacks = noise(2, 12, 240, 250)
    for channel, depth in np.ndindex(2, 12):
        write(tmp_path / f"in/A1_z{depth + 1}_c{channel}.tif", stacks[channel, depth])
    flags = "--match={well}_z{z}_c{channel}.tif", "--channel=0", "--input=b=channel:1", f"--z={z}"
    run("in", *flags, RAW, job="output input, b", server=server)
    expected = {"max": stacks.max(1), "mean": stacks.mean(1).astype("f4"), "10": stacks[:, 9]}[z]
    np.testing.assert_array_equal([result(out, "A1"), result(out, "A1", "b")], expected)
    assert calls(server, rpc) == 1
    assert report(out, "A1")["inputs"][0]["files"] == [
        f"{tmp_path}/in/A1_z{depth}_c0.tif" for depth in ([10] if z == "10" else range(1, 13))
    ]


def test_stacks_of_different_depths_get_a_warning(run, tmp_path):
    for name in ("A_1", "A_2", "A_3", "B_1", "B_3"):
        write_field(tmp_path / f"in/{name}.tif", 1)
    said = run("in", "--match={well}_{z}.tif", "--z=max").stderr
    assert "from 2 to 3 slices, and each is projected as it is; B has the fewest" in said


def test_a_whole_plate_is_projected_in_less_memory_than_its_files(command, tmp_path, out):
    images = noise(3, 256, 256)
    for index, image in enumerate(images):
        write(tmp_path / f"plate/{index}.tif", image)
    for index in range(1500):
        os.link(tmp_path / f"plate/{index % 3}.tif", tmp_path / f"plate/A{index}_s1_w1.tif")
    line = command("plate", "--match={z}_w1.tif", "--z=mean", job="output input")
    # The peak that wait() reports would include this process's memory, from before the fork.
    timed = ["sh", "-c", '"$@" & while grep VmHWM /proc/$!/status; do sleep 0.02; done', "sh"]
    said = subprocess.check_output(
        [*timed, BIN / "cytomill", *line], env=environment(), timeout=TIMEOUT, text=True
    )
    peak = max(int(each.split()[1]) for each in said.splitlines() if "VmHWM" in each) * 1024
    assert peak < 1500 * images[0].nbytes / 2
    np.testing.assert_array_equal(result(out, "w1"), images.mean(0).astype("f4"))


def test_time_points_in_files_of_their_own_are_each_a_field(run, tmp_path, out):
    for time in (1, 2, 10):
        for channel in (1, 2):
            write_field(tmp_path / f"in/A1_t{time}_w{channel}.tif", time * channel)
    flags = "in", "--match={well}_t{t}_w{channel}.tif", "--channel=2"
    run(*flags)
    assert [(row["stem"], row["t"], row["objects"]) for row in summary(out)] == [
        ("A1_t1", "1", "2"),
        ("A1_t2", "2", "4"),
        ("A1_t10", "10", "20"),
    ]
    run(*flags, "--t=10", out="one")
    assert counts(tmp_path / "one") == {"A1": 20}


def write_hyperstack(path, side, **options):
    metadata = {"axes": "TZCYX", "Channel": {"Name": ["DAPI", "GFP"]}, "PhysicalSizeX": 0.5}
    image = noise(2, 3, 2, side, side)
    return write(path, image, metadata=metadata | {"PhysicalSizeY": 0.5}, **options)


def test_a_files_own_axes_are_chosen_by_name_and_number(run, tmp_path, out):
    stack = write_hyperstack(tmp_path / "s.ome.tif", 16)
    flags = "--channel=GFP", "--input=dna=channel:0", "--input=last=page:11", "--z=max", "--t=1"
    run("s.ome.tif", *flags, RAW, job="output input, dna, last")
    np.testing.assert_array_equal(result(out, "s.ome"), stack[1, :, 1].max(0))
    np.testing.assert_array_equal(result(out, "s.ome", "dna"), stack[1, :, 0].max(0))
    np.testing.assert_array_equal(result(out, "s.ome", "last"), stack[1, 2, 1])
    assert report(out, "s.ome")["inputs"][0] | {"files": 0} == {
        "name": "input",
        "files": 0,
        "channel": "GFP",
        "z": "max",
        "t": "1",
    }


@pytest.mark.parametrize("side", [16, 300], ids=["small", "large"])
def test_each_makes_a_field_of_every_place(run, tmp_path, out, side):
    stack = write_hyperstack(tmp_path / "in/s.ome.tif", side)
    flags = "in", "--channel=GFP", "--input=dna=channel:DAPI", "--z=each", "--t=each", RAW
    run(*flags, job="output input, dna")
    places = [(z, t) for t in range(2) for z in range(3)]
    assert [(row["stem"], row["z"], row["t"]) for row in summary(out)] == [
        (f"s.ome_z{z}_t{t}", str(z), str(t)) for z, t in places
    ]
    for z, t in places:
        np.testing.assert_array_equal(result(out, f"s.ome_z{z}_t{t}"), stack[t, z, 1])
        np.testing.assert_array_equal(result(out, f"s.ome_z{z}_t{t}", "dna"), stack[t, z, 0])
    (out / "s.ome_z1_t1.dna.tif").unlink()
    assert "5 skipped" in run(*flags, "--skip-existing", job="output input, dna").stdout
    said = run("in", "--channel=RFP", "--t=each", out="other", status=1).stderr
    assert "in/s.ome.tif t=1: input: there is no channel 'RFP'" in said


@pytest.mark.parametrize(
    ("each", "one", "stem"),
    [
        (["--z=each", "--t=1"], ["--z=2", "--t=1"], "s.ome_z2"),
        (["--z=mean", "--t=each"], ["--z=mean", "--t=1"], "s.ome_t1"),
        (["--t=each"], ["--t=1"], "s.ome_t1"),
    ],
    ids=str,
)
def test_a_place_of_a_large_stack_gives_what_the_server_would_read_there(
    run, start_server, tmp_path, out, each, one, stem
):
    write_hyperstack(tmp_path / "s.ome.tif", 300, compression="zlib")
    job = COUNT.replace("threshold value=0", "gaussian sigma=4 | threshold")
    flags = "s.ome.tif", "--channel=GFP", "--geojson"
    small = start_server("--max-message-bytes=1MB")
    run(*flags, *each, job=job, server=small)
    assert calls(small, "ProcessSlide") == 0
    run(*flags, *one, job=job, out="one")
    for ending in (".labels.tif", ".objects.csv", ".geojson"):
        assert contents(out)[stem + ending] == contents(tmp_path / "one")["s.ome" + ending]
    cut, whole = report(out, stem), report(tmp_path / "one", "s.ome")
    assert cut["objects"] > 5
    for key in ("image", "page", "pages", "pixel_size_um", "decoder", "warnings", "quality"):
        assert cut[key] == whole[key]


@pytest.mark.parametrize("side", [16, 400], ids=["small", "large"])
@pytest.mark.parametrize("axis", "zt")
def test_each_takes_plain_pages_and_a_damaged_file_fails_alone(run, tmp_path, out, side, axis):
    pages = write(tmp_path / "in/a.tif", noise(5, side, side), metadata=None)
    (tmp_path / "in/b.tif").write_text("damaged")
    run("in", f"--{axis}=each", RAW, job="output input", status=1)
    np.testing.assert_array_equal([result(out, f"a_{axis}{n}") for n in range(5)], pages)
    assert [row["stem"] for row in summary(out) if row["status"] == "error"] == ["b"]


@pytest.mark.parametrize("side", [16, 200], ids=["small", "large"])
def test_each_time_point_inside_a_file_for_each_slice_is_projected(run, tmp_path, out, side):
    slices = noise(3, 5, side, side)
    for depth, frames in enumerate(slices):
        write(tmp_path / f"in/a_z{depth}.tif", frames, imagej=True, metadata={"axes": "TYX"})
    flat = write(tmp_path / "flat.tif", noise(side, side, seed=1))
    flags = "--match=_z{z}.tif", "--z=max", "--t=each", "--input=f=file:flat.tif", RAW
    run("in", *flags, job="output input, f")
    np.testing.assert_array_equal([result(out, f"a_t{t}") for t in range(5)], slices.max(0))
    np.testing.assert_array_equal(result(out, "a_t4", "f"), flat)


def test_a_large_stack_of_signed_samples_keeps_its_negative_values(run, tmp_path, out):
    pages = write(tmp_path / "a.tif", noise(5, 400, 400, dtype="i2") - 2000, metadata=None)
    run("a.tif", "--t=each", RAW, job="output input")
    np.testing.assert_array_equal([result(out, f"a_t{t}") for t in range(5)], pages)


GREEN = np.array([[0], [257], [0]], "u2") * np.arange(256, dtype="u2")
KINDS_OF_SAMPLES = {
    "signed": ("i2", {}),
    "32 bits": ("i4", {}),
    "doubles": ("f8", {}),
    "inverted": ("u2", {"photometric": "miniswhite"}),
    "palette": ("u1", {"photometric": "palette", "colormap": GREEN}),
    "display table": ("u1", {"imagej": True, "colormap": GREEN, "metadata": {"axes": "TYX"}}),
}


def write_numbered_blocks(path, kind):
    """A stack of over 2 MB, whose pages serve as images and as labels."""
    dtype, options = KINDS_OF_SAMPLES[kind]
    blocks = (noise(14, 20, 20) % 200).astype(dtype).repeat(20, axis=1).repeat(20, axis=2)
    write(path, blocks, **({"metadata": None} | options))


@pytest.mark.parametrize("kind", KINDS_OF_SAMPLES)
@pytest.mark.parametrize(
    ("job", "is_cut"),
    [
        ("invert as made", True),
        ("filter area=1000.. as made", True),
        ("measure from=other intensity=input as made", True),
        ("measure intensity=input as made", False),
    ],
    ids=["image", "labels", "two inputs", "one input read both ways"],
)
def test_each_cuts_a_stack_of_any_samples_unless_that_could_change_a_result(
    run, start_server, tmp_path, out, kind, job, is_cut
):
    write_numbered_blocks(tmp_path / "a.tif", kind)
    flags = ["a.tif", RAW] + ["--input=other=page:0"] * ("other" in job)
    small = start_server("--max-message-bytes=2MB")
    run(*flags, "--t=each", job=job, server=small)
    run(*flags, "--t=4", job=job, out="one")
    name = "made.csv" if job.startswith("measure") else "made.tif"
    assert contents(out)[f"a_t4.{name}"] == contents(tmp_path / "one")[f"a.{name}"]
    cut, whole = report(out, "a_t4"), report(tmp_path / "one", "a")
    # An upload in chunks has no check of its quality.
    for key in ["image", "warnings"] + ["quality"] * is_cut:
        assert cut.get(key) == whole.get(key)
    assert calls(small, "ProcessSlide") == (0 if is_cut else 14)


def test_each_does_not_take_a_mean_for_labels(run, tmp_path, out):
    write(tmp_path / "a.ome.tif", np.ones((2, 2, 600, 600), "u2"), metadata={"axes": "TZYX"})
    whole = run("a.ome.tif", "--z=mean", "--t=1", job="measure", out="one", status=1).stderr
    cut = run("a.ome.tif", "--z=mean", "--t=each", job="measure", status=1).stderr
    assert whole.split(": ", 1)[1].splitlines()[0] in cut


def test_a_plain_runs_report_has_none_of_the_further_keys(run, tmp_path, out):
    run(write_field(tmp_path / "a.tif", 1), "--page=0", "--input=b=page:0")
    assert report(out, "a").keys().isdisjoint({"inputs", "columns", "classes", "output_values"})
