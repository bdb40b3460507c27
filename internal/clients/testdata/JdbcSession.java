import java.sql.*;

/** Uses JDBC's batches, generated keys, row limits, savepoints and result metadata. */
public class JdbcSession {
  public static void main(String[] args) throws SQLException {
    try (var conn = DriverManager.getConnection(System.getenv("JDBC_URL") + "&prepareThreshold=1"); var plain = conn.createStatement()) {
      plain.execute("CREATE TABLE t (id serial PRIMARY KEY, n int NOT NULL UNIQUE, note varchar(9))");
      var insert = conn.prepareStatement("INSERT INTO t (n) VALUES (?)", Statement.RETURN_GENERATED_KEYS);
      for (int n = 0; n < 500; n++) {
        insert.setInt(1, n);
        insert.addBatch();
      }
      System.out.println(insert.executeBatch().length + " " + sum(insert.getGeneratedKeys()));
      System.out.println(plain.executeUpdate("UPDATE t SET note = 'x' WHERE n < 7"));

      var all = conn.prepareStatement("SELECT * FROM t ORDER BY id");
      all.setMaxRows(3);
      System.out.println(sum(all.executeQuery()));
      plain.execute("ALTER TABLE t ADD COLUMN more int");
      System.out.println(all.executeQuery().getMetaData().getColumnCount());

      conn.setAutoCommit(false);
      all.setMaxRows(0);
      all.setFetchSize(40);
      var rows = all.executeQuery();
      System.out.println(plain.executeUpdate("DELETE FROM t WHERE n > 9") + " " + sum(rows));
      var savepoint = conn.setSavepoint();
      try {
        plain.executeUpdate("UPDATE t SET n = 1");
      } catch (org.postgresql.util.PSQLException e) {
        System.out.println(e.getSQLState() + " " + e.getServerErrorMessage().getConstraint());
        conn.rollback(savepoint);
      }
      conn.commit();

      var columns = plain.executeQuery("SELECT id AS key, note, n + 1 FROM t").getMetaData();
      for (int i = 1; i <= columns.getColumnCount(); i++) {
        System.out.printf("%s of '%s': %s(%d), nullable %d%n",
            columns.getColumnLabel(i), columns.getTableName(i), columns.getColumnTypeName(i), columns.getPrecision(i), columns.isNullable(i));
      }
      System.out.println(conn.isValid(10) + " " + conn.getSchema());
    }
  }

  static long sum(ResultSet rows) throws SQLException {
    long sum = 0;
    while (rows.next()) {
      sum += rows.getInt(1);
    }
    return sum;
  }
}
