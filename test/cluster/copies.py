"""Physical copies of a cluster."""

from books import value, wait_until
from harness import Cluster


class Copy(Cluster):
    """A base backup of another cluster. It starts by itself, or as the pg_basebackup options or the signal say."""

    def __init__(self, source, *options, signal=None, before_start=None, **settings):
        super().__init__(source.installation, **settings)
        self.options = ["-d", source.dsn(), *options]
        self.signal = signal
        self.before_start = before_start

    def initialise(self):
        self.as_server("pg_basebackup", "-D", self.data, "--checkpoint=fast", "--no-sync", *self.options)
        if self.signal:
            (self.data / f"{self.signal}.signal").touch()
        if self.before_start:
            self.before_start()

    def catch_up(self, primary):
        with primary.connect() as there, self.connect() as here:
            written = value(there, "SELECT pg_current_wal_lsn()")
            wait_until(lambda: value(here, "SELECT pg_last_wal_replay_lsn() >= %s", written), "the standby")

    def promote(self):
        self.as_server("pg_ctl", "promote", "-D", self.data)

    def finish_recovery(self):
        with self.connect() as db:
            wait_until(lambda: not value(db, "SELECT pg_is_in_recovery()"), "the end of recovery")


def replicate_synchronously(primary, names="*"):
    with primary.connect() as db:
        db.execute(f"ALTER SYSTEM SET synchronous_standby_names = '{names}'")
        db.execute("SELECT pg_reload_conf()")
        in_step = "SELECT count(*) FROM pg_stat_replication WHERE sync_state = 'sync'"
        wait_until(lambda: value(db, in_step), "the standby")
