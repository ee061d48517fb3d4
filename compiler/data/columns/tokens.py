"""Text to tokens, in any script."""

from concurrent.futures import ThreadPoolExecutor

import polars as pl

from .raw import ColumnReading, RawColumn, Read

# Scripts that put no spaces between words, or that glue endings on, give letters and pairs of letters.
_RUN = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--{_RUN}]"
_WORD = rf"{_LETTER}+(?:'{_LETTER}+)*|{_RUN}|\p{{Extended_Pictographic}}"
_ASCII_WORD = r"[a-z0-9]+(?:'[a-z0-9]+)*"
_CHUNK_ROWS = 1_500


class TextReading(ColumnReading, frozen=True, tag="text"):
    def read(self, column: RawColumn) -> Read:
        return Read(tokenize(column.text))


def tokenize(texts: pl.Series) -> pl.Series:
    """A list of tokens for each row. Chunks keep the uncoded words from ever being whole in memory."""
    chunks = [texts.slice(start, _CHUNK_ROWS) for start in range(0, max(1, len(texts)), _CHUNK_ROWS)]
    with ThreadPoolExecutor(min(len(chunks), pl.thread_pool_size())) as pool:
        return pl.concat(pool.map(_tokenize, chunks))


def normalized(texts: pl.Series) -> pl.Series:
    """In lower case, and with one spelling for each letter."""
    texts = texts.fill_null("")
    if len(foreign := _beyond_ascii(texts)):
        plain = texts.gather(foreign).str.normalize("NFKC").str.replace_all("’", "'", literal=True)
        texts = texts.scatter(foreign, plain)
    return texts.str.to_lowercase()


def without_letter_pairs(tokens: pl.Series) -> pl.Series:
    """The tokens that stand in the order of the text. The pairs of letters come after them."""
    different = tokens.explode(empty_as_null=False).unique()
    pairs = different.filter(different.cast(pl.String).str.contains(rf"^{_RUN}{{2}}"))
    return tokens.list.filter(~pl.element().is_in(pairs.implode())) if len(pairs) else tokens


def _tokenize(texts: pl.Series) -> pl.Series:
    texts = normalized(texts)
    foreign = texts.gather(_beyond_ascii(texts))
    tokens = pl.first().str.extract_all(_WORD if len(foreign) else _ASCII_WORD)
    if len(foreign) and foreign.str.contains(_RUN).any():
        shifted = pl.first().str.replace_all(rf"{_RUN}({_RUN}*)", " ${1}")
        pairs = [text.str.extract_all(rf"{_RUN}{{2}}") for text in (pl.first(), shifted)]
        tokens = pl.concat_list(tokens, *pairs)
    return texts.to_frame().select(tokens.cast(pl.List(pl.Categorical))).to_series()


def _beyond_ascii(texts: pl.Series) -> pl.Series:
    return (texts.str.len_bytes() != texts.str.len_chars()).arg_true()
