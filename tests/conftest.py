import os
import shutil
import subprocess
from pathlib import Path

# Tests run side by side, and an idle thread must not spin. torch reads this once, when it is imported.
os.environ["OMP_WAIT_POLICY"] = "passive"
os.environ["HF_HUB_OFFLINE"] = "1"

import own_project
import pytest
from helpers import QUICK, ROOT, aiayn, run, steady_project
from server import serve


@pytest.fixture(autouse=True, scope="session")
def _no_settings_from_the_environment(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("AIAYN_MIRROR", raising=False)
        if not any(item.get_closest_marker("gpu") for item in request.session.items):
            patch.setenv("CUDA_VISIBLE_DEVICES", "")  # Results are compared bit for bit, which a GPU does not promise.
        patch.setenv("no_proxy", "127.0.0.1")
        for name in ("http_proxy", "https_proxy"):  # A test that forgets to replace a real address must not reach it.
            patch.setenv(name, "http://127.0.0.1:9")
        yield


@pytest.fixture(scope="session")
def public_data():
    if not os.environ.get("AIAYN_TEST_DATA"):
        pytest.skip("AIAYN_TEST_DATA does not name a folder of public corpora (see docs/contributing.md)")
    return Path(os.environ["AIAYN_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A folder in which a few-step demo has run, and what the command printed. Copy it to change it."""
    folder = tmp_path_factory.mktemp("project") / "my runs; it's $HOME"
    folder.mkdir()
    (folder / "config.yaml").write_text(QUICK)
    return folder, aiayn("reproduce", "demo", "en-de-base", cwd=folder)


@pytest.fixture(scope="session")
def model_folder(finished):
    return finished[0] / "results/demo/runs/en-de-base/model"


@pytest.fixture(scope="session")
def steady(tmp_path_factory):
    """A `steady_project`, trained by one process without a stop."""
    folder = steady_project(tmp_path_factory.mktemp("steady"))
    aiayn("reproduce", "demo", "en-de-base", "--until", "train", cwd=folder)
    return folder


@pytest.fixture(scope="session")
def finished_own(tmp_path_factory):
    """A project from `aiayn init` that has run to its end."""
    folder = own_project.create(tmp_path_factory.mktemp("own"))
    own_project.reproduce(folder)
    return folder


@pytest.fixture
def own(finished_own, tmp_path):
    return shutil.copytree(finished_own, tmp_path / "my project")


@pytest.fixture
def site():
    with serve() as server:
        yield server


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """Gives the environment in which aiayn is the release at a commit."""

    def at(commit):
        folder = tmp_path_factory.getbasetemp() / commit
        if not folder.exists():
            archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True)
            if archive.returncode:
                pytest.skip("this copy lacks the repository's history")
            folder.mkdir()
            run("tar", "-x", "--exclude=results", cwd=folder, stdin=archive.stdout)
        return os.environ | {"PYTHONPATH": str(folder / "src")}

    return at
