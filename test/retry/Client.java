import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import org.postgresql.ds.PGSimpleDataSource;

/**
 * Client URL KEY IDEMPOTENT QUERY [REREAD]: runs a query through RetryLoop, and prints its value or SQLSTATE.
 * A query that starts with "BATCH " goes through executeBatch().
 */
public final class Client {
    public static void main(String[] args) throws Exception {
        PGSimpleDataSource source = new PGSimpleDataSource();
        source.setURL(args[0]);
        RetryLoop loop = new RetryLoop(source);
        try {
            System.out.print(loop.run(args[1], Boolean.parseBoolean(args[2]), query(args[3]), args.length > 4 ? query(args[4]) : null));
        } catch (SQLException error) {
            System.out.print("error " + error.getSQLState());
        }
    }

    private static RetryLoop.Work<String> query(String sql) {
        return connection -> {
            if (sql.startsWith("BATCH ")) {
                try (Statement statement = connection.createStatement()) {
                    statement.addBatch(sql.substring("BATCH ".length()));
                    return "rows " + statement.executeBatch()[0];
                }
            }
            try (Statement statement = connection.createStatement(); ResultSet row = statement.executeQuery(sql)) {
                row.next();
                return row.getString(1);
            }
        };
    }
}
