"""`cmake --install` and the packages, away from the checkout."""

import re
import shutil

import pytest

from harness import BIN, environment, program
from services import PROJECT, output_of

BUILD = BIN.parent


def install(folder):
    output_of("cmake", "--install", BUILD, "--prefix", folder / "first")
    return folder / "first"


def unpack_archive(folder):
    output_of("cpack", "-G", "TGZ", "-B", folder / "packages", cwd=BUILD)
    shutil.unpack_archive(*folder.glob("packages/cytomill-*.tar.gz"), folder / "archive")
    (top,) = (folder / "archive").iterdir()
    return top


def unpack_debian_package(folder):
    output_of("cpack", "-G", "DEB", "-B", folder / "packages", cwd=BUILD)
    (package,) = folder.glob("packages/cytomill_*.deb")
    assert "libc6" in output_of("dpkg-deb", "--field", package, "Depends")
    output_of("dpkg-deb", "--extract", package, folder / "root")
    return folder / "root/usr"


@pytest.fixture(scope="module", params=[install, unpack_archive, unpack_debian_package])
def prefix(request, tmp_path_factory):
    """Moved, so that nothing can rely on where it was put."""
    folder = tmp_path_factory.mktemp("install")
    return request.param(folder).rename(folder / "moved")


def test_the_programs_run_from_there_alone(prefix, tmp_path):
    bare = environment({"PATH": "", "LD_LIBRARY_PATH": ""})
    output_of(prefix / "bin/cytomill-sample", "smear.jpg", cwd=tmp_path, env=bare)
    line = "run", "smear.jpg", "--recipe=bacilli", "--out"
    output_of(prefix / "bin/cytomill", *line, "installed", cwd=tmp_path, env=bare)
    assert program("cytomill", *line, "built", cwd=tmp_path).returncode == 0
    tables = {
        (tmp_path / name / "smear.objects.csv").read_text() for name in ("installed", "built")
    }
    assert len(tables) == 1
    assert "Apache License" in (prefix / "share/doc/cytomill/LICENSE").read_text()
    loaded = output_of("/usr/bin/ldd", *prefix.glob("bin/*"), env=bare | {"PATH": "/usr/bin"})
    folders = str(prefix), "/lib/", "/usr/lib/"
    assert [path for path in re.findall(r"=> (\S+)", loaded) if not path.startswith(folders)] == []


def assert_ignores_libraries_in_the_working_folder(programs, folder):
    # Importing cv2 puts the working folder into this variable.
    bare = environment({"LD_LIBRARY_PATH": ""})
    for library in ("libc.so.6", "libm.so.6", "libstdc++.so.6"):
        (folder / library).write_text("This came with a folder of images.")
    for name in ("cytomill", "cytomill-loadtest", "cytomill-server"):
        assert "--help" in output_of(programs / name, "--help", cwd=folder, env=bare)


def test_installed_programs_load_nothing_from_the_working_folder(prefix, tmp_path):
    assert_ignores_libraries_in_the_working_folder(prefix / "bin", tmp_path)


@pytest.mark.skipif(BUILD.name == "conda", reason="users get only its installed programs")
def test_built_programs_load_nothing_from_the_working_folder(tmp_path):
    assert_ignores_libraries_in_the_working_folder(BIN, tmp_path)


def test_another_project_builds_the_example(prefix, start_server, smear_path, tmp_path):
    source = shutil.copytree(PROJECT / "client/cpp/example", tmp_path / "source")
    build = tmp_path / "build"
    output_of("cmake", "-GNinja", "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", build)
    assert str(PROJECT / "client") not in (build / "build.ninja").read_text()
    server = start_server("--backend=cpu")
    reply = server.process(smear_path.read_bytes(), "", pipeline={"recipe": "bacilli"})
    printed = output_of(build / "count-bacilli", server.address, smear_path)
    assert printed == f"{reply.values['labels.count']:.0f} candidates\n"
