import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import javax.sql.DataSource;
import org.postgresql.util.PSQLException;

/**
 * Retries whole transactions from JDBC, with autocommit off, by the database's own table of SQLSTATEs.
 * Each attempt borrows a connection, so one instance serves all threads.
 */
public final class RetryLoop {
    /** One transaction's statements. They may run again, so they must do nothing outside the database. */
    public interface Work<T> {
        T run(Connection connection) throws SQLException;
    }

    private record Failure(String sqlstate, String constraint) {}

    private record Advice(String action, boolean mayHaveCommitted) {}

    private record LogEntry(String key, int attempt, String sqlstate, boolean gaveUp) {}

    private static final int MAX_ATTEMPTS = 20;
    private static final double BACKOFF_MILLIS = 10;
    private static final double MAX_BACKOFF_MILLIS = 1000;

    private final DataSource source;
    private final Map<Failure, Advice> table;

    /** Loads the table now, because there is nobody to ask once the connection is gone. */
    public RetryLoop(DataSource source) throws SQLException {
        this.source = source;
        this.table = transact(RetryLoop::loadTable);
    }

    /**
     * Runs work and commits.
     *
     * @param idempotent a second run is harmless even if the first one committed
     * @param reread fetches the stored result when work meets its own idempotency key; may be null
     */
    public <T> T run(String key, boolean idempotent, Work<T> work, Work<T> reread)
            throws SQLException, InterruptedException {
        List<LogEntry> unlogged = new ArrayList<>();
        try {
            for (int attempt = 1; ; attempt++) {
                try {
                    return transact(work);
                } catch (SQLException error) {
                    Advice advice = adviceFor(error);
                    if (advice.action.equals("reread") && reread != null) {
                        return run(key, true, reread, null);
                    }
                    if (!advice.action.equals("retry") && !advice.action.equals("reconnect")) {
                        throw error;
                    }
                    boolean giveUp = attempt == MAX_ATTEMPTS || (advice.mayHaveCommitted && !idempotent);
                    unlogged.add(new LogEntry(key, attempt, error.getSQLState(), giveUp));
                    if (giveUp) {
                        throw error;
                    }
                }
                double full = Math.min(Math.scalb(BACKOFF_MILLIS, attempt - 1), MAX_BACKOFF_MILLIS);
                Thread.sleep((long) (full * ThreadLocalRandom.current().nextDouble(0.5, 1)));
            }
        } finally {
            writeLog(unlogged);
        }
    }

    private <T> T transact(Work<T> work) throws SQLException {
        try (Connection connection = source.getConnection()) {
            try {
                connection.setAutoCommit(false);
                T result = work.run(connection);
                connection.commit();
                return result;
            } catch (SQLException | RuntimeException error) {
                abandon(connection, error);
                throw error;
            }
        }
    }

    /** Rolls back; or, for a reconnect, ends the connection so that a pool does not hand it out again. */
    private void abandon(Connection connection, Exception error) {
        try {
            if (table != null && error instanceof SQLException e && adviceFor(e).action.equals("reconnect")) {
                connection.abort(Runnable::run);
            } else {
                connection.rollback();
            }
        } catch (SQLException another) {
            error.addSuppressed(another);
        }
    }

    private Advice adviceFor(SQLException error) {
        String code = error.getSQLState();
        String constraint = constraintOf(error);
        Advice unlisted = code != null && code.startsWith("08")
                ? table.get(new Failure("08000", null))
                : new Advice("fail", false);
        return table.getOrDefault(new Failure(code, constraint), table.getOrDefault(new Failure(code, null), unlisted));
    }

    /** executeBatch() and connection pools wrap the server's error, so this looks through the whole chain. */
    private static String constraintOf(SQLException error) {
        for (Throwable link : error) {
            if (link instanceof PSQLException e && e.getServerErrorMessage() != null) {
                return e.getServerErrorMessage().getConstraint();
            }
        }
        return null;
    }

    private static Map<Failure, Advice> loadTable(Connection connection) throws SQLException {
        Map<Failure, Advice> table = new HashMap<>();
        String query = "SELECT sqlstate, constraint_name, action, may_have_committed FROM batchrecon.sqlstate_actions";
        try (Statement statement = connection.createStatement(); ResultSet row = statement.executeQuery(query)) {
            while (row.next()) {
                table.put(new Failure(row.getString(1), row.getString(2)), new Advice(row.getString(3), row.getBoolean(4)));
            }
        }
        return table;
    }

    /** A failure to log never fails the work. */
    private void writeLog(List<LogEntry> entries) {
        if (entries.isEmpty()) {
            return;
        }
        try {
            transact(connection -> insert(connection, entries));
        } catch (SQLException error) {
            System.getLogger(RetryLoop.class.getName()).log(System.Logger.Level.WARNING, "retries not logged", error);
        }
    }

    private static Void insert(Connection connection, List<LogEntry> entries) throws SQLException {
        try (PreparedStatement log = connection.prepareStatement("SELECT batchrecon.log_retry(?, ?, ?, gave_up => ?)")) {
            for (LogEntry entry : entries) {
                log.setString(1, entry.key);
                log.setInt(2, entry.attempt);
                log.setString(3, entry.sqlstate);
                log.setBoolean(4, entry.gaveUp);
                log.execute();
            }
        }
        return null;
    }
}
