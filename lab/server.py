"""What the throwaway servers have in common."""

from abc import ABC, abstractmethod
from typing import Self


class Server(ABC):
    """Runs from when it is made until its `with` block ends."""

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def stop(self) -> None: ...

    def restart(self) -> None:
        self.stop()
        self.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
