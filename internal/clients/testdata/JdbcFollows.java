import java.sql.*;

/** Follows a subscription with JDBC: with a fetch size, and with FETCH. */
public class JdbcFollows {
  static void expect(ResultSet rows, long diff, int n) throws SQLException {
    if (!rows.next() || rows.getLong("_diff") != diff || rows.getInt("n") != n) {
      throw new AssertionError("expected " + diff + " of " + n);
    }
  }

  public static void main(String[] args) throws SQLException {
    var url = System.getenv("JDBC_URL");
    try (var writer = DriverManager.getConnection(url).createStatement(); var conn = DriverManager.getConnection(url)) {
      writer.execute("CREATE TABLE followed (n int); INSERT INTO followed VALUES (1)");
      conn.setAutoCommit(false);
      var reader = conn.createStatement();
      reader.setFetchSize(100);
      var rows = reader.executeQuery("SUBSCRIBE followed");
      expect(rows, 1, 1);
      writer.execute("UPDATE followed SET n = 2");
      expect(rows, -1, 1);
      expect(rows, 1, 2);
      conn.commit();

      reader.execute("DECLARE c CURSOR FOR SUBSCRIBE followed");
      expect(reader.executeQuery("FETCH ALL c"), 1, 2);
      writer.execute("DELETE FROM followed");
      expect(reader.executeQuery("FETCH 1 c WITH (timeout = '1 minute')"), -1, 2);
    }
    System.out.println("followed");
  }
}
