"""Atomic writes: an output appears whole or not at all, and never replaces an input, link, stream or read-only file."""

import itertools
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rbcore.errors import InputError
from rbcore.io.output_streams import check_stream, copy_to_stream, descriptor_of, is_stream

_LOCK_NAME = ".repbias.lock"
_MAX_NAME_LENGTH = 60  # characters of up to four bytes, in a name of at most 255
_PRIVATE_MODE = 0o700 if os.name == "posix" else 0o777  # on Windows, a file would carry the restriction out with it


@contextmanager
def atomic_path(target: Path) -> Iterator[Path]:
    """Yield a scratch path, for a file or a folder, whose content becomes `target`'s if the block succeeds.

    A symbolic link is followed, and a stream is sent the finished file. What is replaced keeps its permissions.
    """
    with _writing(target):
        _check_existing(target)
        streamed, real = is_stream(target), _real_path(target)
        parent = Path(tempfile.gettempdir()) if streamed else real if _is_unmovable(real) else real.parent
        name = (target.name or real.name)[-_MAX_NAME_LENGTH:]  # some writers choose their format by its end
        hidden = parent / f".{secrets.token_hex(4)}.{name}"
        # What replaces a private file is private while it is written, too.
        scratch = hidden / name if target.exists() else hidden
        try:
            parent.mkdir(parents=True, exist_ok=True)
            if scratch != hidden:
                hidden.mkdir(_PRIVATE_MODE)
            yield scratch
            if streamed:
                copy_to_stream(scratch, target)
            else:
                _replace(real, scratch)
        finally:
            if hidden.is_dir():
                shutil.rmtree(hidden)
            elif hidden.exists():
                hidden.unlink()


@contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    """Make `folder`, and wait until no other run is writing to it."""
    from filelock import FileLock

    with _writing(folder):
        path = _real_path(folder) / _LOCK_NAME
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path):
            try:
                yield
            finally:
                # Removed while held: filelock then has a waiter lock a new file. On Windows it removes the file itself.
                with suppress(OSError):
                    path.unlink()


def require_writable(folder: Path) -> None:
    """Fail now, not after the work, if `folder` cannot be made or written to. Makes nothing."""
    with _writing(folder):
        real = _real_path(folder)
        nearest = next(path for path in (folder, *real.parents) if path.exists())
        tempfile.TemporaryFile(dir=nearest).close()


def require_new_folder(folder: Path, content: str) -> None:
    """Fail now, not after the work, if the folder holds anything or cannot be written."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} exists already.", f"Name a new folder for {content}.")
    require_writable(folder)


def require_output(target: Path) -> None:
    """Fail now, not after the work, if `atomic_path` would refuse `target`. Makes and opens nothing."""
    with _writing(target):
        _check_existing(target)
        if is_stream(target):
            return
    require_writable(target if target.is_dir() else _real_path(target).parent if target.is_symlink() else target.parent)


def is_read_only(path: Path) -> bool:
    """Whether `path` exists and may not be written. Root, whom the system lets write anything, heeds its mode."""
    return path.exists() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK))


def back_up(path: Path) -> None:
    """Keep an existing file as NAME.kept-1, or the next free number, before it is replaced. A link stays as it is."""
    names = (path.with_suffix(f".kept-{number}{path.suffix}") for number in itertools.count(1))
    kept = next(name for name in names if not os.path.lexists(name))
    if path.is_dir():
        path.rename(kept)
        return
    with atomic_path(kept) as scratch:  # a copy, so that the new file finds the permissions that it takes over
        shutil.copy2(path, scratch)


def backup_files(folder: Path) -> set[Path]:
    """Return the backups that `back_up` has left in a folder."""
    return set(folder.glob("*.kept-[0-9]*"))


def is_one_of(path: Path, others: Iterable[Path]) -> bool:
    """Whether `path` is the same file as any other, by whatever link or spelling."""
    return path.exists() and any(other.exists() and path.samefile(other) for other in others)


def overwrites(target: Path, inputs: Iterable[Path]) -> bool:
    """Whether `target` is an input, or a link from outside an input folder to something in it."""
    inputs = list(inputs)
    if target.is_char_device() or target.is_socket():  # a terminal may be both read and written
        return False
    linked = target.is_symlink() and target.exists()
    return is_one_of(target, inputs) or (
        linked
        and any(
            is_one_of(folder, inputs) for folder in _real_path(target).parents if folder != _real_path(target.parent)
        )
    )


def refuse_overwriting(inputs: Iterable[Path], target: Path) -> None:
    """Refuse, before the work, an output that is an input or that cannot be written."""
    require_output(target)
    if overwrites(target, inputs):
        raise InputError(f"Writing {target} would overwrite an input.", "Choose another place for the output.")


def _real_path(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _check_existing(target: Path) -> None:
    with suppress(FileNotFoundError):
        target.stat()  # fails on a loop of links
    if descriptor_of(target) is None and is_read_only(target):
        raise InputError(f"{target} is read-only.", "Make it writable, or choose another place for the output.")
    if is_stream(target):
        check_stream(target)


def _is_unmovable(path: Path) -> bool:
    """Whether a folder cannot be renamed: it is a mount point, the working folder, or in a read-only parent."""
    return path.is_dir() and (os.path.ismount(path) or path.samefile(".") or not os.access(path.parent, os.W_OK))


def _replace(target: Path, scratch: Path) -> None:
    if scratch.is_dir() and scratch.parent.parent == target:
        if any(entry != scratch.parent for entry in target.iterdir()):
            raise OSError("it is not empty")
        for entry in list(scratch.iterdir()):
            entry.rename(target / entry.name)
        return
    if target.exists() and target.is_dir() == scratch.is_dir():
        _copy_permissions(target, scratch)
        if target.is_dir():
            target.rmdir()  # Windows renames onto no folder, not even an empty one
    scratch.replace(target)


def _copy_permissions(old: Path, new: Path) -> None:
    """Copy the mode, any access control list and, as far as this user may set them, the group and the owner."""
    status = old.stat()
    with suppress(OSError, AttributeError):  # Windows has no chown
        os.chown(new, -1, status.st_gid)
        os.chown(new, status.st_uid, -1)
    with suppress(PermissionError):  # some file systems store no mode
        shutil.copystat(old, new)
        os.utime(new)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    """Turn an OSError into an InputError that names `path`."""
    try:
        yield
    except OSError as error:
        remedy = "Choose a writable folder that has free space."
        if isinstance(error, BrokenPipeError):
            remedy = "Have a program read all of it, or name a file."
        raise InputError(f"Cannot write to {path}: {error.strerror or error}.", remedy) from error
