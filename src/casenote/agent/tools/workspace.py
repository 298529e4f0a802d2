"""The only files that tools can reach: a workspace folder, and the files that the user named."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from casenote.agent.tools.excerpt import excerpt
from casenote.agent.tools.tool import Tool
from casenote.errors import InputError
from casenote.files.documents import MAX_FILE_BYTES, document_text

# Where sandboxed code sees them. File tools take the same paths.
WORKSPACE_MOUNT = "/workspace"
FILES_MOUNT = "/files"
MAX_LISTED = 200


class Workspace:
    def __init__(self, root: str | os.PathLike[str], files: Iterable[str | os.PathLike[str]] = ()) -> None:
        try:
            self.root = Path(root).expanduser().resolve()
            self.root.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot use {root} as the workspace: {error.strerror}") from None
        self.files: dict[str, Path] = {}
        self._aliases: dict[str, Path] = {}
        for given in files:
            path, name = Path(given).expanduser().resolve(), Path(given).name
            if not path.is_file():
                raise InputError(f"{given} {'is not a regular file' if path.exists() else 'does not exist'}")
            while self.files.get(name, path) != path:
                name = f"_{name}"
            self.files[name] = path
            self._aliases |= dict.fromkeys([os.fspath(given), str(path), name, f"{FILES_MOUNT}/{name}"], path)

    def read(self, name: str) -> bytes:
        path = self._aliases.get(name) or self._inside(name)
        try:
            with open(path, "rb", opener=_open_resolved) as file:
                data = file.read(MAX_FILE_BYTES + 1)
        except OSError as error:
            raise InputError(f"Cannot read {name}: {error.strerror}. Files:\n{self.listing()}") from None
        if len(data) > MAX_FILE_BYTES:
            raise InputError(f"{name} is larger than the limit of {MAX_FILE_BYTES:,} bytes.")
        return data

    def write(self, name: str, data: bytes) -> None:
        if name in self._aliases or (path := self._inside(name)) in self.files.values():
            raise InputError(f"{name} is read-only. Use another name.")
        if len(data) > MAX_FILE_BYTES:
            raise InputError(f"The text is larger than the limit of {MAX_FILE_BYTES:,} bytes.")
        try:
            with open(path, "wb", opener=_open_resolved) as file:
                file.write(data)
        except OSError as error:
            raise InputError(f"Cannot write {name}: {error.strerror}.") from None

    def listing(self, folder: str = ".") -> str:
        named = [f"{FILES_MOUNT}/{name}" for name in self.files]
        if folder.rstrip("/") == FILES_MOUNT:
            return "\n".join(named) or "(no files)"
        path = self._inside(folder)
        if not path.is_dir():
            raise InputError(f"{folder} is not a folder.")
        with os.scandir(path) as entries:
            found = sorted(
                Path(entry).relative_to(self.root).as_posix() + "/" * entry.is_dir(follow_symlinks=False)
                for entry in islice(entries, MAX_LISTED + 1)
            )
        found[MAX_LISTED:] = ["(and more)"] * (len(found) > MAX_LISTED)
        return "\n".join((named if path == self.root else []) + found) or "(no files)"

    def _inside(self, name: str) -> Path:
        given = Path(name)
        if given.is_relative_to(WORKSPACE_MOUNT):
            given = given.relative_to(WORKSPACE_MOUNT)
        try:
            path = (self.root / given).resolve()
        except (OSError, RuntimeError, ValueError):
            raise InputError(f"{name!r:.100} is not a usable path.") from None
        if not path.is_relative_to(self.root):
            raise InputError(f"{name} is outside the workspace. Use a relative path, such as notes.txt.")
        return path


def _open_resolved(name: str, flags: int) -> int:
    """Open a regular file and follow no symlink: sandboxed code may have made one since the path's check."""
    path = Path(name)
    if os.open not in os.supports_dir_fd:  # Windows, where no sandbox can make symlinks.
        if flags & os.O_CREAT:
            path.parent.mkdir(parents=True, exist_ok=True)
        return os.open(path, flags, 0o666)
    step = os.O_DIRECTORY | os.O_NOFOLLOW | getattr(os, "O_PATH", os.O_RDONLY)
    folder = os.open(path.anchor, step)
    try:
        for part in path.parts[1:-1]:
            if flags & os.O_CREAT:
                with suppress(FileExistsError):
                    os.mkdir(part, dir_fd=folder)
            parent, folder = folder, os.open(part, step, dir_fd=folder)
            os.close(parent)
        file = os.open(path.name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o666, dir_fd=folder)
    finally:
        os.close(folder)
    if not stat.S_ISREG(os.fstat(file).st_mode):
        os.close(file)
        raise OSError(0, "Not a regular file")
    return file


def file_tools(workspace: Workspace, max_chars: int) -> list[Tool]:
    def list_files(folder: str = ".") -> str:
        """List files."""
        return workspace.listing(folder)

    def read_file(path: str, query: str = "", page: int = 1) -> str:
        """Read a text, PDF, Office or ZIP file. query picks the parts to show."""
        return excerpt(document_text(workspace.read(path), path), query, page, max_chars)

    def write_file(path: str, text: str) -> str:
        """Write a text file."""
        workspace.write(path, text.encode(errors="replace"))
        return f"Wrote {path}."

    return [Tool.from_function(function) for function in (list_files, read_file, write_file)]
