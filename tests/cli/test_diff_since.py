"""Comparing with a git revision, and building both sides alike."""

import os
import subprocess

import pytest

from tests.driving import running
from tests.helpers import database, write
from tui.engine.comparison.builds import flag_changes
from tui.engine.comparison.revisions import revision_of
from tui.engine.model import Build, Flag, Report
from tui.engine.project.options import Options
from tui.engine.project.twins import Twin
from tui.engine.toolchain.recipe import recipe_for

SOURCE = """#include "stride.h"
#include "scale.h"
#include "generated.h"
__global__ void __launch_bounds__(256) copy(const float *__restrict__ in, float *__restrict__ out) {
    out[threadIdx.x * STRIDE * SCALE] = in[threadIdx.x] * FACTOR * BIAS;
}
"""


def git(folder, *arguments):
    settings = ("-c", "user.name=t", "-c", "user.email=t@example.org")
    clean = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull}
    subprocess.run(
        ["git", *settings, *arguments], cwd=folder, env=clean, check=True, capture_output=True
    )


def commit(folder):
    git(folder, "init")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "state")


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Since its commit, a header and a submodule's header have each doubled the stride."""
    root = tmp_path_factory.mktemp("since") / "project"
    write(root / "src/k.cu", SOURCE)
    write(root / "include/stride.h", "#define STRIDE 2\n")
    write(root / "vendor/scale.h", "#define SCALE 2\n")
    write(root / ".gitignore", "build/\n")
    write(root / ".gitattributes", "* filter=spy\n")
    commit(root / "vendor")
    commit(root)
    write(root / "include/stride.h", "#define STRIDE 4\n")
    write(root / "vendor/scale.h", "#define SCALE 4\n")
    write(root / "build/generated.h", "#define FACTOR 3\n")
    write(root / "build/stray.cu", "not CUDA")
    write(root / "build/flags.rsp", f"-I{root}/include -I{root}/build")
    command = "nvcc --options-file flags.rsp -I../vendor -DBIAS=2 -c ../src/k.cu"
    database(root / "build", command, file=f"{root}/src/k.cu", directory=f"{root}/build")
    spy = write(root.parent / "spy", f"#!/bin/sh\ntouch {root.parent}/ran\ncat\n")
    spy.chmod(0o755)
    for setting in ("filter.spy.smudge", "filter.spy.clean", "core.fsmonitor", "core.pager"):
        git(root, "config", setting, str(spy))
    return root


def test_a_revision_brings_its_headers_and_submodules_and_nothing_is_touched(project, as_json):
    before = contents(project.parent)
    found = as_json("diff", "--since", "HEAD", project, "--fail-on=regression", status=1)
    (kernel,) = found["kernels"]
    assert [(f["rule"], f["old"], f["new"]) for f in kernel["findings_worse"]] == [
        ("uncoalesced-access", 16, 32)
    ]
    assert (found["notes"], found["unchecked"]) == ([], [])
    assert contents(project.parent) == before


async def test_the_compare_tab_takes_a_revision(project):
    async with running(project / "src/k.cu") as user:
        await user.press("7", "R", "enter")
        await user.sees("16 -> 32 sectors per request")
        assert "k.cu at HEAD" in user.screen


@pytest.mark.parametrize(
    ("revision", "path", "message"),
    [
        ("nowhere", "src", "has no revision 'nowhere'"),
        ("--output=x", "src", "has no revision"),
        ("HEAD", "build/stray.cu", "is not in HEAD"),
        ("HEAD", "../spy", "not a git repository"),
    ],
)
def test_what_has_no_past_says_why(project, run, revision, path, message):
    status, _, errors = run("diff", f"--since={revision}", project / path)
    assert (status, message in errors) == (2, True)


def test_a_new_header_does_not_shadow_the_revisions_own(tmp_path):
    write(tmp_path / "include/util.h", "old")
    write(tmp_path / "src/k.cu", "")
    (tmp_path / "src/link.h").symlink_to(tmp_path / "include/util.h")
    commit(tmp_path)
    for name in ("include/util.h", "src/util.h", "gpulens.toml"):
        write(tmp_path / name, "new")
    copy = revision_of(tmp_path, "HEAD").copy
    assert (copy / "src/link.h").read_text() == "old"
    assert [(copy / name).exists() for name in ("src/util.h", "gpulens.toml")] == [False, True]
    git(tmp_path, "add", "gpulens.toml")  # which makes it part of the change
    assert not (revision_of(tmp_path, "HEAD").copy / "gpulens.toml").exists()


def test_only_a_side_without_flags_borrows_them(tmp_path):
    old, new = (write(tmp_path / side / "k.cu", "") for side in ("old", "new"))
    write(old.parent / "include/h.h", "")

    def flags():
        recipe = recipe_for(old, Options(twin=Twin.between(old, new)), lambda: None)
        return [setting.text for setting in recipe.used()]

    database(new.parent / "build", "nvcc -DNEW -I../include -c ../k.cu", file="../k.cu")
    assert flags()[:2] == ["-DNEW", f"-I{old.parent}/include"]
    write(new.parent / "gpulens.toml", '[build]\ndefines = ["PART_OF_THE_CHANGE"]')
    database(old.parent / "build", "nvcc -DOLD -c ../k.cu", file="../k.cu")
    assert flags() == ["-DOLD"]


def test_a_change_of_flags_is_named(tmp_path):
    twin = Twin(tmp_path / "old", tmp_path / "new")

    def report(root, *flags):
        used = tuple(Flag(text, "gpulens.toml") for text in (f"-I{root}/include", *flags))
        return Report(root / "k.cu", "source", (), build=Build("nvcc", "sm_90", "default", used))

    assert not [*flag_changes(report(twin.own), report(twin.other), twin)]
    (note,) = flag_changes(report(twin.own), report(twin.other, "-DFAST"), twin)
    assert "-DFAST (gpulens.toml)" in note
