"""What differs between a regression and a classifier. A model's task is chosen once."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import repeat
from typing import Any, ClassVar, Generic, TypeVar

from valuer.base.text import join_truncated, quote
from valuer.errors import InputError
from valuer.inference.parsers import InvalidValueError, parser
from valuer.inference.predictions import ClassPredictions, Predictions, RegressionPredictions
from valuer.inference.reasons import Reasons
from valuer.model.estimator import ForwardPass
from valuer.model.intervals import Intervals
from valuer.model.transform import TargetTransform, class_probabilities
from valuer.schemas.fields import Field, Target, level_key
from valuer.schemas.options import Options
from valuer.schemas.outputs import PROBABILITY
from valuer.schemas.results import Grade
from valuer.tables.cells import is_blank, text_of

Answer = dict[str, Any]  # A result as it is sent: `valuer.schemas.results` describes it.
Grades = list[Grade] | None
Made = TypeVar("Made", bound=Predictions)


@dataclass(frozen=True)
class Task(ABC, Generic[Made]):
    """`Made` is the kind of predictions that it makes for a batch."""

    target: Target
    evidence_columns: ClassVar[tuple[str, ...]]  # What the option `comparables` adds to a table.

    @abstractmethod
    def predict(
        self,
        forward: ForwardPass,
        scale: TargetTransform,
        intervals: Intervals | None,
        level: float,
    ) -> Made:
        """The numbers that a caller sees, from a batch's raw predictions."""

    @abstractmethod
    def answers(self, made: Made, grades: Grades, options: Options, model: Answer) -> list[Answer]:
        """Each row's result as JSON has it, with no warning yet."""

    @abstractmethod
    def columns(self, made: Made, grades: Grades, options: Options) -> dict[str, list[Any]]:
        """The same results as a table's columns."""

    @abstractmethod
    def explain(self, reasons: Reasons, forward: ForwardPass, made: Made, row: int) -> Answer:
        """One row's explanation."""

    def read_target(self, sent: Any) -> float | str:
        """The amount or the label that was sent as a sale's outcome, or InputError."""
        target, name = self.target, quote(self.target.name)
        labels = {level_key(label): label for label in target.labels}
        if is_blank(sent):
            raise InputError(f"{name} is required")
        if label := labels.get(level_key(text_of(sent))):
            return label
        if not target.has_amounts:
            known = join_truncated(map(quote, target.labels))
            raise InputError(f"{name}: {quote(sent)} is not one of {known}")
        least = 0.0 if target.is_price else None
        field = Field(name=target.name, kind="number", greater_than=least, words=target.words)
        try:
            return parser(field, allow_missing=False)(sent)
        except InvalidValueError as error:
            raise InputError(str(error)) from None


class Regression(Task[RegressionPredictions]):
    evidence_columns = "comparables", "history", "indicated_value"

    def predict(
        self,
        forward: ForwardPass,
        scale: TargetTransform,
        intervals: Intervals | None,
        level: float,
    ) -> RegressionPredictions:
        """Estimates; intervals if the level can be promised; and for a price, confidence."""
        if intervals and (bounded := intervals.predict(forward, scale, level)) is not None:
            return RegressionPredictions(*(bounded if self.target.is_price else bounded[:3]))
        return RegressionPredictions(scale.inverse(forward.raw_predictions[:, 0]))

    def answers(
        self, made: RegressionPredictions, grades: Grades, options: Options, model: Answer
    ) -> list[Answer]:
        """A `Valuation` for each row."""
        level, nothing = options.level, repeat(None)
        parts = (nothing if part is None else part.tolist() for part in made)
        return [
            {
                "prediction": estimate,
                "interval": None if low is None else {"low": low, "high": high, "level": level},
                "confidence": grade and {"score": score, "fsd": fsd, "grade": grade},
                "warnings": (),
                "model": model,
                "subject": None,
            }
            for estimate, low, high, score, fsd, grade in zip(
                *parts, grades or nothing, strict=False
            )
        ]

    def columns(self, made: RegressionPredictions, grades: Grades, options: Options) -> Answer:
        """The estimate and its interval; for a price, its confidence, fsd and grade too."""
        names = ["prediction", "low", "high", *["confidence", "fsd"] * self.target.is_price]
        blanks = [None] * len(made.estimate)
        columns = {
            n: blanks if p is None else p.tolist() for n, p in zip(names, made, strict=False)
        }
        return columns | ({"grade": grades or blanks} if self.target.is_price else {})

    def explain(
        self, reasons: Reasons, forward: ForwardPass, made: RegressionPredictions, row: int
    ) -> Answer:
        """In the target's units."""
        return reasons.of_estimate(forward, row, float(made.estimate[row]))


class Classification(Task[ClassPredictions]):
    evidence_columns = "comparables", "history"

    def predict(
        self,
        forward: ForwardPass,
        scale: TargetTransform,
        intervals: Intervals | None,
        level: float,
    ) -> ClassPredictions:
        """Each class's probability."""
        positive = self.target.positive_index
        return ClassPredictions(class_probabilities(forward.raw_predictions, positive))

    def answers(
        self, made: ClassPredictions, grades: Grades, options: Options, model: Answer
    ) -> list[Answer]:
        """A `Classification` for each row."""
        labels, positive = self.target.labels, self.target.positive
        choices = made.choices(self.target, options.threshold).tolist()
        return [
            {
                "prediction": labels[choice],
                "probabilities": dict(zip(labels, probabilities, strict=True)),
                "positive": positive,
                "threshold": options.threshold if positive else None,
                "warnings": (),
                "model": model,
                "subject": None,
            }
            for choice, probabilities in zip(choices, made.probabilities.tolist(), strict=True)
        ]

    def columns(self, made: ClassPredictions, grades: Grades, options: Options) -> Answer:
        """The label, and a probability for each."""
        labels, choices = self.target.labels, made.choices(self.target, options.threshold)
        by_label = zip(labels, made.probabilities.T.tolist(), strict=True)
        columns = {PROBABILITY + label: column for label, column in by_label}
        return {"prediction": [labels[choice] for choice in choices.tolist()], **columns}

    def explain(
        self, reasons: Reasons, forward: ForwardPass, made: ClassPredictions, row: int
    ) -> Answer:
        """In the log-odds of the positive class, or else of the likeliest."""
        target = self.target
        output = 0 if target.positive else int(made.probabilities[row].argmax())
        return reasons.of_label(forward, row, output, target.positive or target.labels[output])


def task_of(target: Target) -> Task[Any]:
    """The task of a model with this target."""
    return Classification(target) if target.is_class else Regression(target)
