"""A pretrained sentence model, from Hugging Face or a folder. The library sentence-transformers runs it."""

import sys
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sgpnn_cli.errors import InputError, missing_extra

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MOST_PIECES = 8  # of a long text, each as long as the model reads at once. The time grows with them
_MOST_CHARACTERS = 100_000  # far more than those pieces hold, so that no book is tokenised
_REMEMBERED_TEXTS = 100_000  # 150 MB with the default model


class SentenceModel:
    """`name` is that on Hugging Face, with the commit as its `revision`, or a folder's full path, without one."""

    def __init__(self, name: str, revision: str) -> None:
        try:
            from huggingface_hub import hf_hub_download
            from sentence_transformers import SentenceTransformer
        except ImportError:
            raise missing_extra("--text", "text", "sentence-transformers") from None
        is_folder = Path(name).is_dir()
        try:
            if not is_folder:  # the cache keeps each file in a folder that is called after its commit
                revision = Path(hf_hub_download(name, "modules.json", revision=revision or None)).parent.name
            self._model = SentenceTransformer(name, revision=None if is_folder else revision).float()
        except Exception as error:  # these libraries raise errors of many kinds
            problem = "holds no sentence model" if is_folder else "is no folder, and could not be downloaded"
            raise InputError(
                f"The text model {name} {problem} ({type(error).__name__}). "
                "Give --text-model the name or the folder of a model for sentence-transformers."
            ) from None
        self.name, self.revision = name, "" if is_folder else revision
        self.width = len(self._model.encode("a", show_progress_bar=False))
        self._embedded: dict[str, np.ndarray] = {}
        checksum = 0  # of the weights, which tells the same model in another place from another model
        for weights in self._model.parameters():
            checksum = zlib.crc32(weights.detach().cpu().contiguous().numpy().data, checksum)
        self.checksum = f"{checksum:08x}"

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """A vector of length 1 for each text. That of a long text is the mean of its first pieces."""
        if len(self._embedded) > _REMEMBERED_TEXTS:
            self._embedded.clear()
        new = sorted(set(texts).difference(self._embedded))  # so that the batches do not depend on the rows' order
        of_texts = [self.pieces(text)[:MOST_PIECES] for text in new]
        pieces = [piece for each in of_texts for piece in each]
        vectors = iter(self._model.encode(pieces, show_progress_bar=bool(pieces) and sys.stderr.isatty()))
        for text, each in zip(new, of_texts, strict=True):
            total = np.sum([len(piece) * next(vectors) for piece in each], axis=0)
            self._embedded[text] = total / (np.linalg.norm(total) or 1)
        return np.reshape([self._embedded[text] for text in texts], (-1, self.width))

    def pieces(self, text: str) -> list[str]:
        """The text, cut where the model would stop reading."""
        limit = self._model.max_seq_length
        if limit is None or len(text.encode()) < limit / 2:  # too short to have that many tokens
            return [text]
        windows = self._model.tokenizer(
            text[:_MOST_CHARACTERS],
            truncation=True,
            max_length=limit,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
        )
        ends = [max(end for _, end in offsets) for offsets in windows["offset_mapping"]]
        return [text[start:end] for start, end in zip([0, *ends], ends, strict=False) if end > start] or [text]


_LOADED: list[SentenceModel] = []  # the latest, which reading and predicting ask for again and again


def sentence_model(name: str, revision: str = "") -> SentenceModel:
    """The model of that revision. Without one, it is that which is loaded already, or else the newest."""
    place = str(Path(name).resolve()) if Path(name).is_dir() else name
    if not any(model.name == place and revision in ("", model.revision) for model in _LOADED):
        _LOADED[:] = [SentenceModel(place, revision)]
    return _LOADED[0]
