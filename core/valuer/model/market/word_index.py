"""Searches identifiers and addresses as they are typed, in an inverted index of their words."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from valuer.base.arrays import Indices, Ints, Words
from valuer.model.market.addresses import address_words
from valuer.model.market.identity import MARKS

WORD_BYTES = 16  # A longer word is known by its start.
MAX_QUERY_LENGTH, MAX_QUERY_WORDS = 200, 20
MAX_COUNTED = 30_000  # The rarest words' entries are counted, up to so many. That bounds the time.
RANKED = 50  # So many more entries than are asked for are compared with the query in full.
# An unknown word stands for the few that are most like it, among so many on either side of it.
NEAR_WORDS, NEAR_WINDOW, MIN_LIKENESS = 4, 1_000, 75

Names = tuple[str, str]  # An entry's identifier and its address. Either may be empty.


@dataclass(frozen=True, eq=False)
class WordIndex:
    words: Words  # Sorted.
    starts: Ints  # Where each word's entries start in `entries`, and then where the last end.
    entries: Indices

    @classmethod
    def of(cls, names: Iterable[Names]) -> "WordIndex":
        """An index of some entries, which are numbered in their order."""
        having = defaultdict[bytes, list[int]](list)
        for entry, its_names in enumerate(names):
            for word in {*_words(its_names[1]), *_identifier_words(its_names[0])}:
                having[word].append(entry)
        words = sorted(having)
        entries = np.array([entry for word in words for entry in having[word]], np.uint32)
        starts = np.cumsum([0, *(len(having[word]) for word in words)])
        return cls(np.array(words, f"S{WORD_BYTES}"), starts, entries)

    def search(self, query: str, limit: int, names_of: Callable[[int], Names]) -> list[int]:
        """The entries that have at least half of a query's words, best first.

        The last word may be unfinished, and a word that no entry has may be misspelt.
        """
        from rapidfuzz.fuzz import ratio  # Most workers never search, and it takes 5 MB.

        typed = _words(query[:MAX_QUERY_LENGTH])[:MAX_QUERY_WORDS]
        whole = _identifier_words(query[:MAX_QUERY_LENGTH])[-1:]
        if len(typed) > 1 and self._span(whole[0], True):  # An identifier with marks added.
            typed = whole if whole[0].isdigit() else typed
        meant = [self._meanings(word, n == len(typed) - 1) for n, word in enumerate(typed)]
        ranked, phrase = [], b" ".join(typed)
        for entry in self._candidates(meant, limit + RANKED):
            identifier, address = names_of(entry)
            by_address, by_id = _words(address), _identifier_words(identifier)
            slots = np.searchsorted(self.words, [*by_address, *by_id]).tolist()
            hits = sum(any(slot in span for span in spans for slot in slots) for spans in meant)
            if 2 * hits >= len(typed):
                texts = [b" ".join(by_address), b" ".join(by_id[:-1]), *by_id[-1:]]
                fit = max((text.startswith(phrase), ratio(phrase, text)) for text in texts)
                ranked.append((hits, fit, -entry))
        return [-entry for *_, entry in sorted(ranked, reverse=True)[:limit]]

    def _span(self, word: bytes, unfinished: bool) -> range:
        """The slots of a word, or of all that start with it."""
        last = word.ljust(WORD_BYTES, b"\xff") if unfinished else word
        return range(self.words.searchsorted(word), self.words.searchsorted(last, "right"))

    def _meanings(self, word: bytes, unfinished: bool) -> list[range]:
        """The slots of the words that a typed one may stand for."""
        from rapidfuzz import fuzz, process

        if span := self._span(word, unfinished):
            return [span]
        first = max(span.start - NEAR_WINDOW, 0)
        nearby = self.words[first : span.start + NEAR_WINDOW].tolist()
        alike = process.extract(
            word, nearby, scorer=fuzz.ratio, limit=NEAR_WORDS, score_cutoff=MIN_LIKENESS
        )
        return [range(first + slot, first + slot + 1) for *_, slot in alike]

    def _candidates(self, meant: list[list[range]], count: int) -> list[int]:
        """The entries that have the most and the rarest of the words."""
        spans = (span for spans in meant for span in spans)
        lists = [self.entries[self.starts[span.start] : self.starts[span.stop]] for span in spans]
        counted, room = list[Indices](), MAX_COUNTED
        for entries in sorted(lists, key=len):
            if len(entries) <= room or not counted:
                counted.append(entries[:MAX_COUNTED])
                room -= len(entries)
        if not counted:
            return []
        every = np.concatenate(counted)
        scores = np.zeros(every.max() + 1, np.int16)
        for entries in counted:
            scores[entries] += 1 + int(math.log2(len(self.entries) / len(entries)))
        best = every[np.argsort(-scores[every], kind="stable")[: count * len(counted)]]
        return [*dict.fromkeys(best.tolist())][:count]


def _words(text: str) -> list[bytes]:
    return [word.encode(errors="replace")[:WORD_BYTES] for word in address_words(text)]


def _identifier_words(identifier: str) -> list[bytes]:
    """Its parts, and last the whole without marks and leading zeros: 012-34 is also 1234."""
    whole = MARKS.sub("", identifier.casefold()).lstrip("0")
    return [*_words(identifier), whole.encode(errors="replace")[:WORD_BYTES]] if identifier else []
