import java.math.BigDecimal;
import java.sql.*;
import java.time.*;
import java.util.*;
import org.postgresql.util.PGInterval;
import org.postgresql.util.PGobject;

/** Sends every type through JDBC and reads it back, as text and in binary. */
public class JdbcTypes {
  static PGobject other(String type, String text) throws SQLException {
    var object = new PGobject();
    object.setType(type);
    object.setValue(text);
    return object;
  }

  public static void main(String[] args) throws SQLException {
    var values = new LinkedHashMap<String, Object>();
    values.put("bool", true);
    values.put("int2", Short.MIN_VALUE);
    values.put("int4", Integer.MAX_VALUE);
    values.put("int8", Long.MIN_VALUE);
    values.put("float4", 1.1f);
    values.put("float8", -0.1);
    values.put("numeric", new BigDecimal("-12345678901234567890.0123456789"));
    values.put("text", "é😀 '\"\\{,}\n");
    values.put("varchar", "NULL");
    values.put("bpchar", "é ");
    values.put("bytea", new byte[] {0, -1, 92});
    values.put("date", LocalDate.of(1969, 12, 31));
    values.put("time", LocalTime.of(23, 59, 59, 999_999_000));
    values.put("timestamp", LocalDateTime.of(2024, 2, 29, 1, 2, 3, 4000));
    values.put("timestamptz", OffsetDateTime.of(2024, 2, 29, 1, 2, 3, 4000, ZoneOffset.UTC));
    values.put("interval", new PGInterval(1, 2, -3, 4, 5, 6.5));
    values.put("uuid", UUID.fromString("00112233-4455-6677-8899-aabbccddeeff"));
    values.put("json", other("json", "{\"b\":  1}"));
    values.put("jsonb", other("jsonb", "{\"a\": [null]}"));
    values.put("jsonpath", other("jsonpath", "$.\"a\"[*]"));
    values.put("varbit", other("varbit", "101"));
    values.put("bit(3)", other("bit", "101"));
    values.put("mood", other("mood", "glad"));

    // A negative threshold prepares each statement at once, and transfers in binary.
    for (var options : List.of("&binaryTransfer=false", "&prepareThreshold=-1")) {
      try (var conn = DriverManager.getConnection(System.getenv("JDBC_URL") + options); var plain = conn.createStatement()) {
        plain.execute("DROP TYPE IF EXISTS mood; CREATE TYPE mood AS ENUM ('sad', 'glad')");
        for (var entry : values.entrySet()) {
          String name = entry.getKey(), table = "t_" + name.replaceAll("\\W", "");
          var value = entry.getValue();
          plain.execute(String.format("CREATE TABLE %s (one %s, many %<s[], absent %<s)", table, name));
          try (var insert = conn.prepareStatement("INSERT INTO " + table + " VALUES (?, ?, ?) RETURNING *")) {
            insert.setObject(1, value);
            var elements = value instanceof byte[] bytes ? new byte[][] {bytes, null} : new Object[] {value, null};
            insert.setArray(2, conn.createArrayOf(name.replace("(3)", ""), elements));
            insert.setNull(3, Types.OTHER);
            var row = insert.executeQuery();
            row.next();
            var got = value instanceof byte[] ? row.getBytes(1)
                : value.getClass() == PGobject.class ? other("", row.getString(1)) : row.getObject(1, value.getClass());
            if (!Objects.deepEquals(got, value) || row.getObject(3) != null) {
              throw new AssertionError(name + options + ": " + got);
            }
            // The driver takes the elements of an array of bit for booleans.
            var many = name.startsWith("bit") ? row.getString(2) : Arrays.deepToString((Object[]) row.getArray(2).getArray());
            System.out.println(name + " " + many);
          }
          plain.execute("DROP TABLE " + table);
        }
      }
    }
  }
}
