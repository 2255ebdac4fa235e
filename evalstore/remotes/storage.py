"""A folder or a bucket, as files that are written once."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Protocol
from urllib.parse import urlsplit

from evalstore.extras import needing_extra
from evalstore_objects import EvalstoreError, InputError
from evalstore_objects.disk import TEMPORARY_PREFIX, save_file, sync_folder

_SCHEMES = ("s3", "gs", "az", "abfs", "abfss")
_ENDPOINTS = ("AWS_ENDPOINT", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AZURE_STORAGE_ENDPOINT", "AZURE_ENDPOINT")
_RETRIES = 4
_FIRST_WAIT_SECONDS = 0.1


class Unreachable(EvalstoreError):
    status = 4


class Storage(Protocol):
    def sizes(self, folder: str) -> dict[str, int]: ...

    def read(self, path: str, start: int, end: int) -> bytes: ...

    def create(self, path: str, content: bytes) -> bool:
        """False if it is there already."""


class Folder:
    """obstore syncs no folder to disk, so this is written here, and needs no extra."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def sizes(self, folder: str) -> dict[str, int]:
        return {path.name: path.stat().st_size for path in self._root.glob(f"{folder}/[0-9]*")}

    def read(self, path: str, start: int, end: int) -> bytes:
        return read_range(self._root / path, start, end)

    def create(self, path: str, content: bytes) -> bool:
        final = self._root / path
        save_file(staged := final.with_name(TEMPORARY_PREFIX + os.urandom(8).hex()), content)
        try:
            os.link(staged, final)
        except FileExistsError:
            return False
        finally:
            staged.unlink()
            sync_folder(final.parent)
        return True


def read_range(path: Path, start: int, end: int) -> bytes:
    """Less, where the file is shorter or is no plain file."""
    if not path.is_file():
        return b""
    with open(path, "rb") as file:
        file.seek(start)
        return file.read(max(0, min(end, path.stat().st_size) - start))


class Bucket:
    def __init__(self, url: str) -> None:
        self._url = url
        with needing_extra(url):
            from obstore.store import from_url
        with self._reaching():
            self._store = from_url(
                url,
                retry_config={"max_retries": _RETRIES, "retry_timeout": timedelta(seconds=60)},
                client_options={"allow_http": True} if _is_plain_http() else None,
            )

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        from obstore.exceptions import BaseError

        try:
            yield
        except (BaseError, OSError, ValueError) as error:
            cause = str(error).partition("\n\nDebug source")[0]
            hint = "check its address, and the credentials in the environment"
            if "BadScheme" in str(error):
                hint = "use an https:// endpoint, or set AWS_ALLOW_HTTP=true"
            raise Unreachable(f"{self._url}: {cause}", hint) from None

    def sizes(self, folder: str) -> dict[str, int]:
        with self._reaching():
            return {each["path"].rpartition("/")[2]: each["size"] for page in self._store.list(folder) for each in page}

    def read(self, path: str, start: int, end: int) -> bytes:
        with self._reaching():
            return bytes(self._store.get_range(path, start=start, end=end))

    def create(self, path: str, content: bytes) -> bool:
        from obstore.exceptions import AlreadyExistsError

        for attempt in range(_RETRIES + 1):
            with self._reaching():
                try:
                    self._store.put(path, content, mode="create", use_multipart=False)
                    return True
                except AlreadyExistsError:
                    # S3's 409, "another write is under way, so try again", gives this error too.
                    if self._has(path):
                        return False
            time.sleep(_FIRST_WAIT_SECONDS * 2**attempt)
        raise Unreachable(f"{self._url}: each write of {path} met a conflict, and it is not there", "push again")

    def _has(self, path: str) -> bool:
        try:
            self._store.get_range(path, start=0, end=1)
        except FileNotFoundError:
            return False
        return True


def _is_plain_http() -> bool:
    """Whether the user has named an http:// endpoint, as for MinIO, and has not said whether that is allowed."""
    endpoints = (os.environ.get(name, "") for name in _ENDPOINTS)
    is_said = "AWS_ALLOW_HTTP" in os.environ or "AZURE_ALLOW_HTTP" in os.environ
    return not is_said and any(endpoint.lower().startswith("http://") for endpoint in endpoints)


def storage_at(address: str) -> Storage:
    if "://" not in address:
        return Folder(Path(address))
    url = urlsplit(address)
    if url.scheme not in _SCHEMES or url.password or url.query:
        raise InputError(
            "a remote is a folder, or a URL that starts with s3://, gs:// or az:// and holds no credentials",
            "put credentials in the environment",
        )
    return Bucket(address)
