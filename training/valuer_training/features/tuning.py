"""The settings of the `auto` regression that differ between fits, or in an ablation."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Tuning:
    # The parts not to fit: a block's tag, "NAME learner", "trend", "neighbour_refit" or
    # "block_holdout". benchmarks/ablation.py measures what each earns.
    left_out: frozenset[str] = frozenset()
    recency_days: float = 1100.0  # A sale's weight falls by e in so many days,
    min_row_weight: float = 0.05  # but no lower than this.
    max_learned_rows: int = 250_000  # All sales are evidence, but the learners see only so many.
    max_hedonic_rows: int = 100_000  # The curves are fitted on a sample of so many.
    # This share of the rows is fitted again, at this weight, as if their district had no sales.
    block_holdout_share: float = 0.4
    block_holdout_weight: float = 1.0

    def for_model(self, *, private: bool) -> "Tuning":
        """A private model uses no own sale, whose date its answers would give away."""
        return (
            replace(self, left_out=self.left_out | {"own_sales", "quick_resale"})
            if private
            else self
        )


TUNED = Tuning()
