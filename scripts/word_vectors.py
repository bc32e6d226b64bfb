"""Remakes search's word vectors: `python -m scripts.word_vectors CACHE_DIR OUT`. CACHE_DIR has every cloud's catalog.

They are fitted so that their sum over a text imitates all-MiniLM-L6-v2, on the vocabulary's task phrases and a sample
of the operations' summaries. No query is used. The product needs none of this script's tools:
`pip install huggingface-hub numpy onnxruntime scipy tokenizers`.
"""

import random
import sqlite3
import sys
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, TypeAlias, get_args

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from scipy.sparse import csr_matrix
from tokenizers import Tokenizer

from cloud_pilot.catalog.file import Catalog
from cloud_pilot.catalog.freshness import catalog_path
from cloud_pilot.catalog.search.vocabulary import read_vocabulary
from cloud_pilot.catalog.search.words import name_words, words
from cloud_pilot.clouds import Provider

MODEL = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
DIMENSIONS = 128

_SUMMARIES_OF_A_CLOUD = 4000
_SUMMARY_LENGTHS = range(16, 111)
_BATCH = 32
# From this id on, the tokenizer's words are in order of frequency.
_FIRST_WORD = 1990
_COMMON_RANK = 100
_COMMON_SHARE = 0.03
_RIDGE = 0.5
_STEPS = 12
_TINY = 1e-20

Matrix: TypeAlias = Any
"""numpy's or scipy's, with a row for each word or text."""


class Model:
    def __init__(self) -> None:
        onnxruntime.disable_telemetry_events()
        self._network = onnxruntime.InferenceSession(
            hf_hub_download(MODEL, "onnx/model_quantized.onnx", revision=REVISION), providers=["CPUExecutionProvider"]
        )
        self._tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json", revision=REVISION))
        self._tokenizer.no_padding()
        self.ranks: Mapping[str, int] = self._tokenizer.get_vocab()

    def embed(self, texts: Sequence[str]) -> Matrix:
        """Less their mean. Texts of one length go together, so that none is padded."""
        by_length = defaultdict(list)
        rows: dict[str, Matrix] = {}
        for text in dict.fromkeys(texts):
            ids = self._tokenizer.encode(text).ids
            by_length[len(ids)].append((text, ids))
        for group in by_length.values():
            for start in range(0, len(group), _BATCH):
                batch = dict(group[start : start + _BATCH])
                ids = np.array([*batch.values()])
                inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
                rows.update(zip(batch, _unit(self._network.run(None, inputs)[0].mean(1)), strict=True))
        found = np.array([rows[text] for text in texts])
        return found - found.mean(0)


def phrases_of(provider: str) -> list[str]:
    tasks = read_vocabulary(provider).tasks.items()
    return [text for (service, name), said in tasks for text in (" ".join([service, *name_words(name)]), *said)]


def summaries_of(catalog: Catalog) -> list[str]:
    starts = {summary[: _SUMMARY_LENGTHS[-1]] for (summary,) in catalog.rows("SELECT summary FROM operations")}
    english = sorted(text for text in starts if text.isascii() and len(text) in _SUMMARY_LENGTHS)
    return random.Random(0).sample(english, min(_SUMMARIES_OF_A_CLOUD, len(english)))


def word_vectors(model: Model, phrases: Sequence[str], summaries: Sequence[str]) -> dict[str, bytes]:
    """One signed byte a dimension."""
    uses = Counter(word for text in phrases for word in set(words(text)) if word[0].isalpha())
    known = sorted({word for word in model.ranks if len(word) > 1 and word.isalpha() and word.isascii()} | set(uses))
    # Each starts as the word's own embedding, shorter for a word that is common in English or in the phrases.
    ranks = np.array([max(1, model.ranks.get(word, len(model.ranks)) - _FIRST_WORD) for word in known], "f")
    shares = np.array([uses[word] / len(phrases) for word in known], "f")
    start = _unit(model.embed(known)) / ((1 + _COMMON_RANK / ranks) * (1 + shares / _COMMON_SHARE))[:, None]
    texts = [*summaries, *phrases]
    targets = model.embed(texts)
    principal = np.linalg.eigh(targets.T @ targets)[1][:, ::-1][:, :DIMENSIONS]
    vectors = _fitted(start, _bags(texts, known), targets) @ principal
    packed = np.clip(np.round(vectors * 127 / np.quantile(abs(vectors), 0.9999)), -127, 127).astype("i1")
    return {word: row.tobytes() for word, row in zip(known, packed, strict=True)}


def write(vectors: Mapping[str, bytes], path: Path) -> None:
    path.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE words (word TEXT PRIMARY KEY, vector BLOB) WITHOUT ROWID")
        db.executemany("INSERT INTO words VALUES (?, ?)", vectors.items())
        db.commit()
        db.execute("VACUUM")


def _unit(rows: Matrix) -> Matrix:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def _bags(texts: Sequence[str], known: Sequence[str]) -> Matrix:
    """How much of each word each text has."""
    places = {word: at for at, word in enumerate(known)}
    said = enumerate(map(words, texts))
    cells = [(len(text) ** -0.5, at, places[word]) for at, text in said for word in text if word in places]
    values, rows, columns = zip(*cells, strict=True)
    return csr_matrix((np.array(values, "f"), (rows, columns)), shape=(len(texts), len(known)))


def _fitted(start: Matrix, bags: Matrix, targets: Matrix) -> Matrix:
    """Ridge regression towards `start`, by conjugate gradients on every dimension at once."""
    sums = bags @ start
    vectors = start * (sums * targets).sum() / (sums * sums).sum()
    residual = bags.T @ (targets - bags @ vectors)
    diagonal = np.asarray(bags.multiply(bags).sum(0)).T + _RIDGE
    direction = residual / diagonal
    size = (residual * direction).sum(0)
    for _ in range(_STEPS):
        effect = bags.T @ (bags @ direction) + _RIDGE * direction
        step = size / ((direction * effect).sum(0) + _TINY)
        vectors += step * direction
        residual -= step * effect
        size, before = (residual**2 / diagonal).sum(0), size
        direction = residual / diagonal + size / (before + _TINY) * direction
    return vectors


def main(cache: Path, out: Path) -> None:
    clouds = get_args(Provider)
    phrases = [text for cloud in clouds for text in phrases_of(cloud)]
    summaries = [text for cloud in clouds for text in summaries_of(Catalog(cloud, catalog_path(cache, cloud)))]
    write(word_vectors(Model(), phrases, summaries), out)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
