"""Retries whole transactions from psycopg, with autocommit off, by the database's own table of SQLSTATEs.

retrier = Retrier(lambda: psycopg.connect(dsn))
retrier.run(key, lambda db: db.execute("SELECT * FROM batchrecon.request_payment(...)").fetchone(), idempotent=True)
"""

import random
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

import psycopg

Connection = psycopg.Connection[Any]
T = TypeVar("T")


class Advice(NamedTuple):
    action: str
    may_have_committed: bool


class Retrier:
    """Owns one connection, so give each thread its own."""

    def __init__(
        self, connect: Callable[[], Connection], max_attempts: int = 20, backoff: float = 0.01, max_backoff: float = 1.0
    ) -> None:
        self.connect = connect
        self.max_attempts = max_attempts
        self.backoff = backoff
        self.max_backoff = max_backoff
        self.connection = connect()
        # Loaded now, because there is nobody to ask once the connection is gone.
        rows = self.connection.execute(
            "SELECT sqlstate, constraint_name, action, may_have_committed FROM batchrecon.sqlstate_actions"
        )
        self.table = {(code, name): Advice(action, doubt) for code, name, action, doubt in rows}
        self.connection.commit()
        self.unlogged: list[tuple[str, int, str | None, bool]] = []

    def close(self) -> None:
        self.connection.close()

    def run(
        self,
        key: str,
        work: Callable[[Connection], T],
        *,
        idempotent: bool = False,
        reread: Callable[[Connection], T] | None = None,
    ) -> T:
        """Runs work and commits. It may run again, so it must do nothing outside the database.

        idempotent says that a second run is harmless even if the first one committed.
        reread fetches the stored result when work meets its own idempotency key.
        """
        attempt = 0
        while True:
            attempt += 1
            try:
                return self._transact(work)
            except psycopg.Error as error:
                code = self._sqlstate(error)
                advice = self._advice(code, error.diag.constraint_name)
                if advice.action == "reread" and reread:
                    return self.run(key, reread, idempotent=True)
                if advice.action not in ("retry", "reconnect"):
                    raise
                give_up = attempt >= self.max_attempts or (advice.may_have_committed and not idempotent)
                self.unlogged.append((key, attempt, code, give_up))
                if advice.action == "reconnect":
                    self.close()
                if give_up:
                    raise
            finally:
                self._write_log()
            time.sleep(min(self.backoff * 2 ** min(attempt - 1, 64), self.max_backoff) * random.uniform(0.5, 1))

    def _transact(self, work: Callable[[Connection], T]) -> T:
        if self.connection.closed:
            try:
                self.connection = self.connect()
            except psycopg.OperationalError as error:
                # libpq gives no code here, which would read as a connection lost at COMMIT.
                raise psycopg.errors.SqlclientUnableToEstablishSqlconnection(str(error)) from error
            # Whatever connect() began would turn the block below into a mere savepoint.
            self.connection.commit()
        with self.connection.transaction():
            return work(self.connection)

    def _sqlstate(self, error: psycopg.Error) -> str | None:
        """None means a lost connection, so psycopg's own complaints, which have no code either, get one that fails."""
        return error.sqlstate or (None if self.connection.broken else "XX000")

    def _advice(self, code: str | None, constraint: str | None) -> Advice:
        unlisted = self.table["08000", None] if code and code.startswith("08") else Advice("fail", False)
        return self.table.get((code, constraint), self.table.get((code, None), unlisted))

    def _write_log(self) -> None:
        """Waits for a connection if there is none. A failure to log never fails the work."""
        if self.unlogged and not self.connection.closed:
            entries, self.unlogged = self.unlogged, []
            with suppress(psycopg.Error), self.connection.transaction():
                self.connection.cursor().executemany("SELECT batchrecon.log_retry(%s, %s, %s, gave_up => %s)", entries)
