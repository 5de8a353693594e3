"""A TCP relay on the loopback address, which can add distance, or go silent as a stuck proxy does."""

import asyncio
import re
import selectors
import threading
from contextlib import suppress
from typing import Self

from lab.host import LOOPBACK, free_port

CHUNK_BYTES = 256 << 10
CHUNKS_IN_FLIGHT = 1024

type Chunks = asyncio.Queue[tuple[float, bytes]]  # Each with the time at which it is due.


def precise_loop() -> asyncio.AbstractEventLoop:
    """The default selector rounds each wait up to a millisecond."""
    return asyncio.SelectorEventLoop(selectors.SelectSelector())


class Relay:
    """A silent connection stays open and takes what is sent, so keepalives are still answered."""

    def __init__(self, target: int, port: int | None = None, round_trip: float = 0):
        self.port = port or free_port()
        self.round_trip = round_trip  # In seconds. Each chunk is held for half of it.
        self._target = target
        self.opened = 0  # How many connections it has taken.
        self._first_forwarded: float = 0
        self._started = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve(), loop_factory=precise_loop))
        self._thread.start()
        self._started.wait()

    @classmethod
    def to(cls, url: str, round_trip: float = 0) -> Self:
        return cls(int(re.findall(rf"{LOOPBACK}:(\d+)", url)[0]), round_trip=round_trip)

    def before(self, url: str) -> str:
        """A replica set's client would otherwise find the server's own address."""
        url = re.sub(r"replicaSet=\w+", "directConnection=true", url) if str(self._target) in url else url
        return url.replace(f"{LOOPBACK}:{self._target}", f"{LOOPBACK}:{self.port}")

    def silence_open_connections(self) -> None:
        """For good. New ones are forwarded, also after `silence_all`."""
        self._first_forwarded = self.opened

    def silence_all(self) -> None:
        self._first_forwarded = float("inf")

    async def _serve(self) -> None:
        self._loop, self._ended = asyncio.get_running_loop(), asyncio.Event()
        server = await asyncio.start_server(self._connect, LOOPBACK, self.port, limit=CHUNK_BYTES)
        self._started.set()
        await self._ended.wait()
        server.close()
        server.abort_clients()

    async def _connect(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        number = self.opened
        self.opened += 1
        with suppress(OSError, asyncio.CancelledError):
            await asyncio.sleep(self.round_trip)  # TCP's handshake.
            far_reader, far_writer = await asyncio.open_connection(LOOPBACK, self._target, limit=CHUNK_BYTES)
            try:
                await asyncio.gather(
                    self._forward(number, reader, far_writer), self._forward(number, far_reader, writer)
                )
            finally:
                far_writer.close()
        writer.close()

    async def _forward(self, number: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        chunks: Chunks = asyncio.Queue(CHUNKS_IN_FLIGHT)
        taking = asyncio.create_task(self._take(reader, chunks))
        with suppress(OSError):
            while True:
                due, data = await chunks.get()
                if (wait := due - self._loop.time()) > 0:
                    await asyncio.sleep(wait)
                if not data:
                    break
                if number >= self._first_forwarded:
                    writer.write(data)
                    await writer.drain()
        taking.cancel()
        if number < self._first_forwarded:
            await self._ended.wait()
        writer.close()

    async def _take(self, reader: asyncio.StreamReader, chunks: Chunks) -> None:
        with suppress(OSError):
            while data := await reader.read(CHUNK_BYTES):
                await chunks.put((self._loop.time() + self.round_trip / 2, data))
        await chunks.put((0, b""))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._ended.set)
        self._thread.join()


def kafka_listener(hidden: int, shown: int) -> dict[str, object]:
    """A broker's settings for clients that come through `Relay(hidden, shown)`, and have to stay with it."""
    return {
        "listeners": f"RELAYED://{LOOPBACK}:{hidden}",
        "advertised.listeners": f"RELAYED://{LOOPBACK}:{shown}",
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,RELAYED:PLAINTEXT",
    }
