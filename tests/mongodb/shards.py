"""Moving the chunks of sharded collections."""

import random
import threading
import time
from contextlib import suppress

import pymongo


class Mover:
    def __init__(self, client, collections, pick_key):
        self._client, self._collections, self._pick_key = client, collections, pick_key
        self._rng = random.Random(1)
        self.moves = 0
        self.moving = threading.Lock()  # A split fails if its chunk moves meanwhile.

    def move_one(self):
        time.sleep(0.2)
        if not self._collections:
            return
        name, key = self._rng.choice(self._collections), self._pick_key(self._rng)
        # It is refused while a shard is down, or has yet to remove what the last move left behind.
        with self.moving, suppress(pymongo.errors.PyMongoError):
            before = self._history(name)
            for shard in "ab":
                if self._history(name) == before:
                    self._client.admin.command("moveChunk", name, find=key, to=shard)
            self.moves += self._history(name) - before

    def _history(self, name):
        return self._client.config.changelog.count_documents({"what": "moveChunk.commit", "ns": name})
