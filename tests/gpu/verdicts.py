"""The parts of a check: each collects figures, and passes or fails by itself."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from runs import Failure, Runner


@dataclass
class Part:
    name: str
    figures: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)

    def show(self, figure: str) -> None:
        self.figures.append(figure)

    def require(self, holds: object, fault: str) -> None:
        if not holds:
            self.faults.append(fault)

    def judge(self, holds: object, figure: str) -> None:
        (self.figures if holds else self.faults).append(figure)

    def agree(self, name: str, ours: float, true: float, within: float = 0.02) -> None:
        error = ours / true - 1
        self.judge(abs(error) <= within, f"{name} {error:+.2%}")

    def __str__(self) -> str:
        figures = ", ".join(self.figures)
        if not self.faults:
            return f"PASS {self.name}: {figures}"
        rest = f" (right: {figures})" if figures else ""
        return f"FAIL {self.name}: {', '.join(self.faults)}{rest}"


@dataclass
class Check(Runner):
    parts: list[Part] = field(default_factory=list)

    @contextmanager
    def part(self, name: str) -> Iterator[Part]:
        """Whatever goes wrong inside fails this part and no other."""
        part = Part(name)
        try:
            yield part
        except Failure as failure:
            part.faults.append(str(failure))
        except Exception as error:  # noqa: BLE001
            part.faults.append(repr(error))
            self.write(traceback.format_exc())
        if part.figures or part.faults:
            self.parts.append(part)
            self.write(str(part))
