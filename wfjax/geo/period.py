"""Runs of whole days."""

import dataclasses
import datetime
from collections.abc import Iterator

from wfjax.errors import UserError, require

Date = datetime.date


def days(count: int) -> datetime.timedelta:
    return datetime.timedelta(days=count)


def parse_date(text: str, name: str) -> Date:
    try:
        date = Date.fromisoformat(text)
    except ValueError:
        raise UserError(f"{name} is {text!r}; write a real date as YYYY-MM-DD.") from None
    require(1900 <= date.year <= 2200, f"{name} is {text}; give a year from 1900 to 2200.")
    return date


@dataclasses.dataclass(frozen=True, order=True)
class Period:
    """The days from `first` to `last`, both included."""

    first: Date
    last: Date

    @classmethod
    def starting(cls, first: Date, length_days: int) -> Period:
        return cls(first, first + days(length_days - 1))

    @classmethod
    def ending(cls, last: Date, length_days: int) -> Period:
        return cls(last - days(length_days - 1), last)

    def __len__(self) -> int:
        return max((self.last - self.first).days + 1, 0)

    def __iter__(self) -> Iterator[Date]:
        return (self.first + days(offset) for offset in range(len(self)))

    def __contains__(self, date: Date) -> bool:
        return self.first <= date <= self.last

    def __str__(self) -> str:
        return f"{self.first} to {self.last}"
