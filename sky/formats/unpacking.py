"""Find the files in folders and archives, and unpack them within bounds as they are needed."""

import bz2
import gzip
import lzma
import stat
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cached_property, partial
from itertools import count
from pathlib import Path, PurePosixPath, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import IO, Any

from skyglean.sky.errors import InputError
from skyglean.sky.formats.damage import Unreadable, blaming
from skyglean.sky.formats.files import File, Kind
from skyglean.sky.formats.limits import ENTRY_BYTES, FREE_BYTES, MAX_RATIO, check_room

_DECOMPRESSORS: dict[Kind, Callable[..., Any]] = {
    Kind.GZIP: gzip.open,
    Kind.BZIP2: bz2.open,
    Kind.XZ: lzma.open,
}


class Unpacker(ExitStack):
    """Owns the open archives and the scratch folder, for as long as their files are read."""

    def __init__(self) -> None:
        super().__init__()
        self._allowance = FREE_BYTES
        self._numbers = count()

    def files(self, path: Path) -> Iterator[File]:
        """Yield the file itself, or all that the folder or archive holds."""
        if not path.is_dir():
            yield from self._members(self.file(path))
            return
        for child in sorted(path.rglob("*")):
            inside = child.relative_to(path)
            if child.is_file() and not _is_clutter(inside.parts):
                name = f"{path.resolve().name}/{inside.as_posix()}"
                yield from self._members(self.file(child, name))

    def file(self, path: Path, name: str | None = None) -> File:
        """Return one file, seen through its compression."""
        if not path.is_file():
            raise InputError(f"{path}: There is no such file.")
        self._allowance += MAX_RATIO * path.stat().st_size
        return self._decompressed(File.at(path, name))

    def scratch(self) -> Path:
        """Return a path that nothing else uses."""
        return self._folder / str(next(self._numbers))

    def check_room(self, place: str, size: int) -> None:
        check_room(place, size, self._allowance)

    @cached_property
    def _folder(self) -> Path:
        return Path(self.enter_context(TemporaryDirectory(prefix="skyglean-")))

    def _decompressed(self, file: File) -> File:
        decompress = _DECOMPRESSORS.get(kind_of(file))
        if decompress is None:
            return file

        def opener() -> IO[bytes]:
            return decompress(file.path)

        def fetch() -> Path:
            return self._copy(file.name, opener, self.scratch())

        return File(file.name, opener, fetch, file.named)

    def _members(self, file: File) -> Iterator[File]:
        """Archives inside archives stay packed, so that no archive can hold itself."""
        unpack = {Kind.ZIP: self._unzip, Kind.TAR: self._untar}.get(kind_of(file))
        if unpack is None:
            yield file
            return
        with blaming(file.name):
            members = sorted(unpack(file), key=lambda member: member.name)
        yield from map(self._decompressed, members)

    def _unzip(self, file: File) -> Iterator[File]:
        archive, folder = self.enter_context(zipfile.ZipFile(file.path)), self.scratch()
        if "[Content_Types].xml" in archive.namelist() or "mimetype" in archive.namelist():
            yield file  # A workbook or a document, though zipped.
            return
        self.check_room(file.name, sum(info.file_size for info in archive.infolist()))
        for info in archive.infolist():
            inside = _inside(file, info.filename, stat.S_ISLNK(info.external_attr >> 16))
            # zipfile would decompress any other method without bound, whatever size is declared.
            if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                reason = "The zip uses another compression than Deflate"
                raise Unreadable(file.name, reason, "Zip it with the usual settings, or use tar.")
            if not info.is_dir() and not _is_clutter(inside.parts):
                opener = partial(archive.open, info)
                fetch = partial(self._copy, file.name, opener, folder / inside)
                yield File(f"{file.name}/{inside}", opener, fetch)

    def _untar(self, file: File) -> Iterator[File]:
        folder = self.scratch()
        with tarfile.open(file.path, "r:") as archive:
            for info in archive:
                inside = _inside(file, info.name, not (info.isfile() or info.isdir()))
                if info.isfile() and not _is_clutter(inside.parts):
                    self.check_room(file.name, info.size)
                    opener = partial(archive.extractfile, info)
                    path = self._copy(file.name, opener, folder / inside)
                    yield File.at(path, f"{file.name}/{inside}")
            # tarfile takes a missing or broken header for the end, which is really two zero blocks.
            archive.fileobj.seek(archive.offset)
            if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise EOFError("the archive has no end mark")

    def _copy(self, place: str, opener: Callable[[], Any], target: Path) -> Path:
        target.parent.mkdir(parents=True, exist_ok=True)
        self._allowance -= ENTRY_BYTES
        with opener() as source, target.open("wb") as copy:
            while block := source.read(2**20):
                self.check_room(place, len(block))
                self._allowance -= copy.write(block)
        return target


def kind_of(file: File) -> Kind:
    """Return the file's kind, which is unknown if even its first bytes cannot be read."""
    try:
        return file.kind
    except Unreadable:
        return Kind.UNKNOWN


def _inside(archive: File, member: str, is_link: bool) -> PurePosixPath:
    path = PureWindowsPath(member)  # Knows both kinds of slash, and drives.
    if path.anchor or ".." in path.parts:
        raise InputError(f"{archive.name}, {member}: This would unpack outside its folder.")
    if is_link:
        raise InputError(f"{archive.name}, {member}: This is a link. Pack the file itself.")
    return PurePosixPath(*path.parts)


def _is_clutter(parts: tuple[str, ...]) -> bool:
    """Tell what systems and editors leave behind. Zarr's own files also start with a dot."""
    return any(
        part in ("__MACOSX", "Thumbs.db") or (part.startswith(".") and not part.startswith(".z"))
        for part in parts
    )
