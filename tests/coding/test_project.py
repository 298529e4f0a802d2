import shutil
import subprocess

import pytest

from casenote import InputError
from casenote.coding.project import project_scope

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")


def git(*arguments):
    settings = ["-c", "user.name=a", "-c", "user.email=a@example.test", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *settings, *map(str, arguments)], check=True, capture_output=True)


@pytest.fixture
def shop(tmp_path):
    git("init", "work/shop")
    git("-C", "work/shop", "commit", "--allow-empty", "-m", "Begin")
    return tmp_path / "work/shop"


def test_subfolders_worktrees_and_links_share_the_repository_s_scope(shop, tmp_path):
    (shop / "src/deep").mkdir(parents=True)
    git("-C", shop, "worktree", "add", "--detach", tmp_path / "feature é")
    (tmp_path / "link").symlink_to(shop / "src")
    scopes = {project_scope(folder) for folder in (shop, shop / "src/deep", "feature é", "link")}
    assert len(scopes) == 1 and scopes.pop().startswith("project:shop-")


def test_the_worktrees_of_a_bare_repository_share_one(shop):
    git("clone", "--bare", shop, "bare.git")
    for name in ("one", "two"):
        git("-C", "bare.git", "worktree", "add", f"../{name}")
    assert project_scope("one") == project_scope("two")


def test_other_projects_have_their_own(shop, tmp_path):
    git("init", "other/shop")
    git("init", shop / "vendored")
    assert len({project_scope(folder) for folder in (shop, "other/shop", shop / "vendored", "other", "work")}) == 5
    with pytest.raises(InputError, match="does not exist"):
        project_scope("absent")
