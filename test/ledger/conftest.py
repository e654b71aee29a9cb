import itertools

import psycopg
import pytest
from psycopg.types.json import Jsonb

_numbers = itertools.count()


class Ledger:
    """One partner's ledger."""

    def __init__(self, connection, partner):
        self.db, self.partner = connection, partner
        self.warnings = []
        connection.add_notice_handler(lambda notice: self.warnings.append(notice.message_primary))

    def set(self, setting, value):
        value = Jsonb(value) if isinstance(value, dict) else value
        self.db.execute(f"SELECT batchrecon.set_partner(%s, 'mina', {setting} => %s)", [self.partner, value])

    def load(self, content, through=None, **description):
        """Gives (import_id, rows_read, rows_added, rows_known, rows_skipped)."""
        content = content.encode() if isinstance(content, str) else content
        arguments = [self.partner, content, Jsonb(description) if description else None, through]
        return self.db.execute("SELECT * FROM batchrecon.import_ledger(%s, %b, NULL, %s, %s)", arguments).fetchone()

    def void(self, import_id):
        return self.db.execute("SELECT * FROM batchrecon.void_import(%s)", [import_id]).fetchone()

    def rows(self, columns="item_id, partner_reference, kind, amount, currency, booked_on"):
        """In the order of the files, each as one string."""
        shown = ", ".join(f"coalesce({column}::text, '-')" for column in columns.split(", "))
        query = f"SELECT concat_ws(' ', {shown}) FROM batchrecon.ledger_entries WHERE partner = %s"
        return [row for (row,) in self.db.execute(query + " ORDER BY import_id, line, entry_id", [self.partner])]

    def read(self, content, columns=None, **description):
        """The rows that a file gives, without keeping them."""
        with self.db.transaction(force_rollback=True):
            self.load(content, **description)
            return self.rows(columns) if columns else self.rows()

    def refusal(self, content, **description):
        """The message, detail and hint of the error that a file gives, once it is seen to have left nothing."""
        before = self.rows()
        with pytest.raises(psycopg.Error) as caught:
            self.load(content, **description)
        error = caught.value.diag
        assert error.sqlstate and not error.sqlstate.startswith("XX")
        assert self.rows() == before
        return " ".join(filter(None, [error.message_primary, error.message_detail, error.message_hint]))


@pytest.fixture(scope="session")
def ledger_database(cluster):
    cluster.create_database("ledgers")
    return "ledgers"


@pytest.fixture
def new_ledger(cluster, ledger_database):
    """Makes a ledger on a connection of its own, for a new partner unless one is named."""
    connections = []

    def make(partner=None, database=ledger_database):
        connections.append(cluster.connect(database, client_encoding="UTF8"))
        ledger = Ledger(connections[-1], partner or f"partner_{next(_numbers)}")
        ledger.set("timezone", "UTC")
        return ledger

    yield make
    for connection in connections:
        connection.close()


@pytest.fixture
def ledger(new_ledger):
    return new_ledger()
