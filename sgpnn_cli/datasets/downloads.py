"""Public files that cannot ship with the package: found under `SGPNN_DATA` or in the cache, or else downloaded."""

import hashlib
import logging
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from io import BytesIO
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from sgpnn_cli.errors import DataUnavailable, listed
from sgpnn_cli.files import replacing, shipped

_TIMEOUT = 20  # seconds of silence
_ATTEMPTS = 3
_PAUSE = 1.0  # seconds before a busy server is asked again


def values_digest(content: bytes) -> str:
    """SHA-256 of the values between a file's blanks and line ends, so that other line ends give the same digest."""
    return hashlib.sha256(b" ".join(content.split())).hexdigest()


def published_digests() -> dict[str, str]:
    """The digest of each `folder/name`."""
    return dict(line.split() for line in shipped("data/digests.txt").read_text("ascii").splitlines())


@dataclass(frozen=True)
class Remote:
    """The files of `folder` lie under `url`, or in the folder `zipped` of the zip file at `url`.

    A `url` that ends in `.csv` is the folder's only file.
    """

    folder: str
    url: str
    zipped: str | None = None

    def files(self, *names: str) -> list[Path]:
        """The files' paths on this machine."""
        download = cache(_download)  # an archive is fetched once
        return [self._file(name, names[at + 1 :], download) for at, name in enumerate(names)]

    def _file(self, name: str, others: Sequence[str], download: Callable[[str], bytes]) -> Path:
        import pooch

        digest = published_digests()[f"{self.folder}/{name}"]
        cached = own = Path(pooch.os_cache("sgpnn"), self.folder, name)
        if users_folder := os.environ.get("SGPNN_DATA"):
            own = Path(users_folder, self.folder, name)
            if own.is_file():
                if values_digest(own.read_bytes()) != digest:
                    logging.getLogger("sgpnn").warning("%s is not the published file, so results will differ.", own)
                return own
        if cached.is_file() and values_digest(cached.read_bytes()) == digest:
            return cached

        url = self.url if self.zipped or self.url.endswith(".csv") else f"{self.url}/{name}"
        advice = f"Get it from {url} and put it in {own.parent}"
        advice += f", with {listed(others)} from the same place." if others else "."
        try:
            content = ZipFile(BytesIO(download(url))).read(f"{self.zipped}/{name}") if self.zipped else download(url)
        except (OSError, BadZipFile, KeyError) as error:
            raise DataUnavailable(f"{name} could not be downloaded ({_cause(error)}). {advice}") from None
        if values_digest(content) != digest:
            raise DataUnavailable(f"{name} was downloaded, but does not hold the published values. {advice}")
        with replacing(cached) as temporary:
            temporary.write_bytes(content)
        return cached


def _download(url: str, attempts: int = _ATTEMPTS) -> bytes:
    """Try again after a broken connection, silence or a busy server, but not after a refusal such as 404."""
    import pooch

    content = BytesIO()
    try:
        pooch.HTTPDownloader(timeout=_TIMEOUT)(url, content, None)
    except OSError as error:
        status = _status(error)
        if attempts == 1 or (status and status < 500 and status not in (408, 429)):
            raise
        time.sleep(_PAUSE if status else 0)
        return _download(url, attempts - 1)
    return content.getvalue()


def _status(error: Exception) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)


def _cause(error: Exception) -> str:
    if not isinstance(error, OSError):
        return "the answer is not the published zip file"
    return f"HTTP status {status}" if (status := _status(error)) else type(error).__name__
