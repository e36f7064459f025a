"""Tries every way through the host code: each caller, and each side of an unknown condition."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from enum import Enum, auto
from typing import TypeVar

Result = TypeVar("Result")
_MOST_WAYS = 600


class InfeasibleError(Exception):
    """The choices made contradict a condition on the way."""


class Freedom(Enum):
    ANY = auto()
    FORCED = auto()  # only where there is one option
    NONE = auto()


class Choices:
    """One way. A question that is asked again gets the same answer."""

    def __init__(self, script: list[int], given: Mapping[Hashable, int]) -> None:
        self._script = script
        self._answers = dict(given)
        self.made: list[tuple[int, int]] = []  # each answer, and how many there were
        self.freedom = Freedom.ANY

    def choose(self, question: Hashable, options: int) -> int | None:
        if question not in self._answers:
            is_forced = options == 1 and self.freedom is Freedom.FORCED
            if not options or not (self.freedom is Freedom.ANY or is_forced):
                return None
            step = len(self.made)
            is_scripted = step < len(self._script) and self.freedom is Freedom.ANY
            self._answers[question] = self._script[step] if is_scripted else 0
            self.made.append((self._answers[question], options))
        return self._answers[question]

    def require(self, question: Hashable, answer: int) -> None:
        if self._answers.setdefault(question, answer) != answer:
            raise InfeasibleError


def every_way(
    work: Callable[[Choices], Result],
    given: Mapping[Hashable, int],
    may_go_on: Callable[[], bool] = lambda: True,
) -> Iterator[Result]:
    """Do the work once for each way that has the `given` answers."""
    script: list[int] = []
    for _ in range(_MOST_WAYS):
        choices = Choices(script, given)
        try:
            result = work(choices)
        except InfeasibleError:
            pass
        else:
            yield result
        made = list(choices.made)  # the result may go on choosing
        while made and made[-1][0] + 1 == made[-1][1]:
            made.pop()
        if not (made and may_go_on()):
            return
        script = [*(answer for answer, _ in made[:-1]), made[-1][0] + 1]
