"""Public files that cannot ship with the package: found under `SGPNN_DATA` or in the cache, or else downloaded."""

import hashlib
import logging
import os
import time
from dataclasses import dataclass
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
        import pooch

        cache = Path(pooch.os_cache("sgpnn")) / self.folder
        users_folder = Path(os.environ["SGPNN_DATA"]) / self.folder if os.environ.get("SGPNN_DATA") else None
        digests = published_digests()

        def is_published(name: str, content: bytes) -> bool:
            return values_digest(content) == digests[f"{self.folder}/{name}"]

        paths = {}
        for name in names:
            if users_folder and (users_folder / name).is_file():
                paths[name] = users_folder / name
                if not is_published(name, paths[name].read_bytes()):
                    logging.getLogger("sgpnn").warning(
                        "%s is not the published file, so results will differ.", users_folder / name
                    )
            elif (cache / name).is_file() and is_published(name, (cache / name).read_bytes()):
                paths[name] = cache / name
        archive = None
        for name in (absent := [name for name in names if name not in paths]):
            url = self.url if self.zipped or self.url.endswith(".csv") else f"{self.url}/{name}"
            others = [other for other in absent if other not in paths and other != name]
            advice = f"Get it from {url} and put it in {users_folder or cache}"
            advice += f", with {listed(others)} from the same place." if others else "."
            try:
                if self.zipped:
                    archive = archive or ZipFile(BytesIO(_download(url)))
                content = archive.read(f"{self.zipped}/{name}") if archive else _download(url)
            except (OSError, BadZipFile, KeyError) as error:
                raise DataUnavailable(f"{name} could not be downloaded ({_cause(error)}). {advice}") from None
            if not is_published(name, content):
                raise DataUnavailable(f"{name} was downloaded, but does not hold the published values. {advice}")
            paths[name] = cache / name
            with replacing(paths[name]) as temporary:
                temporary.write_bytes(content)
        return [paths[name] for name in names]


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
