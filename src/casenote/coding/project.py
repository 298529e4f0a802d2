"""The scope of the project that holds a folder."""

import hashlib
import os
import re
from pathlib import Path

from casenote.errors import InputError


def project_scope(folder: str | os.PathLike[str]) -> str:
    """One name for a git repository, its subfolders and its worktrees. Outside git, the folder is the project."""
    start = Path(folder).expanduser().resolve()
    if not start.is_dir():
        raise InputError(f"the project's folder {start} does not exist")
    root = next(filter(None, map(_repository, (start, *start.parents))), start)
    name = re.sub(r"[^\w.-]+", "-", root.name.removesuffix(".git"))[:60]
    # The path tells apart two projects of one name.
    return f"project:{name}-{hashlib.sha256(os.fsencode(os.path.normcase(root))).hexdigest()[:8]}"


def _repository(folder: Path) -> Path | None:
    """Read from git's own files, since a hook cannot count on finding git, nor wait for it."""
    git = folder / ".git"
    if git.is_file():  # A worktree or a submodule.
        git = folder / os.fsdecode(git.read_bytes()).removeprefix("gitdir:").strip()
        if (git / "commondir").is_file():
            git /= os.fsdecode((git / "commondir").read_bytes()).strip()
        git = git.resolve()
    elif not git.is_dir():
        return None
    return git.parent if git.name == ".git" else git
