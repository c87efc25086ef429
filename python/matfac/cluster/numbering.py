"""Numbering the ids of all parts, with only the distinct ones reaching the driver."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from matfac.cluster.cargo import Cargo
from matfac.cluster.parts import Part, SpelledIds
from matfac.data.id_spelling import as_text
from matfac.data.ids import IdColumn, IdIndex
from matfac.runtime.arrow import is_text, to_numpy
from matfac.runtime.native import core


@dataclass
class IdCounts(Cargo):
    """Distinct Arrow ids, and the number of events of each."""

    ids: Any
    counts: np.ndarray

    @classmethod
    def count(cls, ids: SpelledIds) -> IdCounts:
        counts = np.zeros(len(ids.distinct), np.int64)
        core.count_codes(ids.positions, counts, 1)
        return cls(ids.distinct, counts)

    @classmethod
    def merge(cls, parts: Sequence[IdCounts]) -> IdCounts:
        ids = [part.ids for part in parts]
        if any(map(is_text, ids)):
            encoded = pa.concat_arrays(map(as_text, ids)).dictionary_encode()
            merged = SpelledIds(encoded.dictionary, to_numpy(encoded.indices))
        else:  # a table numbers integers far quicker than hashing does
            merged = SpelledIds.read(to_numpy(pa.concat_arrays(ids)), "id")
        counts = np.concatenate([part.counts for part in parts])
        return cls(merged.distinct, np.bincount(merged.positions, counts, len(merged.distinct)))

    def index(self, name: str) -> IdIndex:
        return IdColumn.from_raw(self.ids, name).index

    def by_code(self, index: IdIndex) -> np.ndarray:
        """Return the counts of the ids in `index`."""
        return np.bincount(index.codes(self.ids) + 1, self.counts, len(index) + 1)[1:]


@dataclass
class Tally(Cargo):
    """What some parts hold. `kinds` has, for those with events, the columns beside the ids."""

    users: IdCounts
    items: IdCounts
    kinds: set[tuple[str, ...]]
    n_skipped: int

    @property
    def n_events(self) -> int:
        return int(self.users.counts.sum())

    def columns(self) -> tuple[str, ...]:
        """Return the columns beside the ids, after checking that all parts have the same."""
        if not self.kinds:
            raise ValueError("there are no events: the input is empty")
        if len(self.kinds) > 1:
            found = sorted(" and ".join(kind) or "ids alone" for kind in self.kinds)
            raise ValueError(f"the parts differ: some have {found[0]}, and others {found[1]}")
        return next(iter(self.kinds))


def tally_part(part: Part) -> Tally:
    kind = ["values"] * (part.values is not None)
    if part.times is not None:
        kind.append("dates" if part.times.dtype.kind == "M" else "numeric times")
    kinds = {tuple(kind)} if len(part.users.positions) else set()
    return Tally(IdCounts.count(part.users), IdCounts.count(part.items), kinds, part.n_skipped)


def merge_tallies(*tallies: Tally) -> Tally:
    return Tally(
        IdCounts.merge([tally.users for tally in tallies]),
        IdCounts.merge([tally.items for tally in tallies]),
        set().union(*(tally.kinds for tally in tallies)),
        sum(tally.n_skipped for tally in tallies),
    )
