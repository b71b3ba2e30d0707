"""The public rating sets. Nothing is fetched unless the user asks with `ilb data download`."""

import gzip
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ilb.errors import InputError, require
from ilb.io.cache import cache_folder

_GROUPLENS = "https://files.grouplens.org/datasets/movielens"
_MCAULEY = "https://mcauleylab.ucsd.edu/public_datasets/data"
_MOVIELENS = (
    "GroupLens; Harper and Konstan, The MovieLens Datasets: History and Context. See the README in the zip."
)


@dataclass(frozen=True)
class RatingSet:
    name: str
    url: str
    summary: str
    credit: str
    # Only a checksum that was compared with the real file belongs here.
    sha256: str | None = None

    @property
    def path(self) -> Path:
        return cache_folder() / "ratings" / self.name / self.url.rpartition("/")[2]


SETS = {
    entry.name: entry
    for entry in (
        RatingSet(
            "ml-latest-small", f"{_GROUPLENS}/ml-latest-small.zip", "MovieLens, 100,836 ratings", _MOVIELENS
        ),
        RatingSet("ml-100k", f"{_GROUPLENS}/ml-100k.zip", "MovieLens, 100,000 ratings", _MOVIELENS),
        RatingSet("ml-1m", f"{_GROUPLENS}/ml-1m.zip", "MovieLens, 1 million ratings", _MOVIELENS),
        RatingSet("ml-25m", f"{_GROUPLENS}/ml-25m.zip", "MovieLens, 25 million ratings", _MOVIELENS),
        RatingSet(
            "amazon-music-2014",
            "https://snap.stanford.edu/data/amazon/productGraph/categoryFiles/reviews_Digital_Music_5.json.gz",
            "Amazon Digital Music, 5-core, 64,706 ratings",
            "McAuley, Targett, Shi and van den Hengel, Image-based Recommendations on Styles and "
            "Substitutes.",
        ),
        RatingSet(
            "amazon-music-2018",
            f"{_MCAULEY}/amazon_v2/categoryFilesSmall/Digital_Music_5.json.gz",
            "Amazon Digital Music, 5-core",
            "Ni, Li and McAuley, Justifying Recommendations using Distantly-Labeled Reviews and "
            "Fine-Grained Aspects.",
        ),
        RatingSet(
            "amazon-music-2023",
            f"{_MCAULEY}/amazon_2023/raw/review_categories/Digital_Music.jsonl.gz",
            "Amazon Digital Music, all reviews; very sparse",
            "Hou et al., Bridging Language and Items for Retrieval and Recommendation.",
        ),
    )
}


def resolve(path: str) -> str | Path:
    """A downloaded set's file, if `path` is a set's name and no file's."""
    if path not in SETS or Path(path).exists():
        return path
    require(SETS[path].path.is_file(), f"{path} is not downloaded yet; run `ilb data download {path}`")
    return SETS[path].path


def download(
    entry: RatingSet, mirror: str | None = None, sha256: str | None = None, force: bool = False
) -> Path:
    """Fetches a set unless it is there already. A failed download leaves any earlier copy as it was."""
    import pooch
    from filelock import FileLock

    target, sha256 = entry.path, sha256 or entry.sha256
    url = f"{mirror.rstrip('/')}/{target.name}" if mirror else entry.url
    require(
        url.startswith(("http://", "https://")),
        f"the mirror must be an http or https address, not {mirror!r}",
    )
    target.parent.mkdir(parents=True, exist_ok=True)
    fetch: Any = pooch.HTTPDownloader(progressbar=True, timeout=30, chunk_size=2**16)
    pooch.get_logger().setLevel("WARNING")
    with FileLock(target.with_name(".lock")):
        if not force and _is_intact(target) and sha256 in (None, pooch.file_hash(str(target))):
            return target
        fresh = target.with_name(f".new-{target.name}")
        fresh.unlink(missing_ok=True)
        try:
            pooch.retrieve(url, None, fresh.name, fresh.parent, downloader=fetch)
            if not _is_intact(fresh):
                raise OSError("what arrived is not a complete archive")
            if sha256 not in (None, found := pooch.file_hash(str(fresh))):
                raise InputError(f"{url}: its SHA-256 is {found}, not {sha256}; the download was discarded")
            fresh.replace(target)
        except OSError as error:
            raise OSError(error.errno, f"the download failed: {error.strerror or error}", url) from error
        finally:
            fresh.unlink(missing_ok=True)
    return target


def _is_intact(path: Path) -> bool:
    """Archives carry checksums of their own, which catch a cut download or an error page."""
    try:
        if path.suffix == ".zip":
            with zipfile.ZipFile(path) as archive:
                return archive.testzip() is None
        with gzip.open(path) as file:
            while file.read(2**22):
                pass
            return file.tell() > 0
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error):
        return False
