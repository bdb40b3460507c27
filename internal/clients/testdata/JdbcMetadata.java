import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;

/** Prints what DatabaseMetaData says of the schemas public and archive. */
public class JdbcMetadata {
    /** These hold object ids, or statistics that Freshet does not keep. */
    static final Set<String> UNCOMPARED = Set.of("SPECIFIC_NAME", "CARDINALITY", "PAGES");

    static final Set<String> TYPES = Set.of("int4", "_int4", "text", "varchar", "numeric", "timestamptz", "jsonb", "uuid", "mood", "_mood", "serial", "oid", "name");

    static void print(String title, ResultSet result, Predicate<List<String>> wanted) throws SQLException {
        List<String> lines = new ArrayList<>();
        ResultSetMetaData columns = result.getMetaData();
        while (result.next()) {
            List<String> row = new ArrayList<>();
            for (int i = 1; i <= columns.getColumnCount(); i++) {
                if (!UNCOMPARED.contains(columns.getColumnLabel(i).toUpperCase())) {
                    row.add(result.getString(i));
                }
            }
            if (wanted.test(row)) {
                lines.add(title + " " + row);
            }
        }
        lines.stream().sorted().forEach(System.out::println);
    }

    static void print(String title, ResultSet result) throws SQLException {
        print(title, result, row -> true);
    }

    public static void main(String[] args) throws SQLException {
        try (Connection connection = DriverManager.getConnection(System.getenv("JDBC_URL"))) {
            DatabaseMetaData meta = connection.getMetaData();
            System.out.println(List.of(connection.getSchema(), meta.getUserName(), meta.getMaxTableNameLength(), meta.getMaxColumnsInIndex()));
            System.out.println(meta.getSQLKeywords().contains("returning"));
            print("catalog", meta.getCatalogs(), row -> row.contains("freshet"));
            print("schema", meta.getSchemas(), row -> !"freshet".equals(row.get(0)));
            print("type", meta.getTypeInfo(), row -> TYPES.contains(row.get(0)));
            for (String schema : List.of("public", "archive")) {
                print("table", meta.getTables(null, schema, "%", null));
                print("column", meta.getColumns(null, schema, "%", "%"));
                print("privilege", meta.getTablePrivileges(null, schema, "%"));
                print("function", meta.getFunctions(null, schema, "%"));
                print("function column", meta.getFunctionColumns(null, schema, "%", "%"));
                print("procedure", meta.getProcedures(null, schema, "%"));
                print("user type", meta.getUDTs(null, schema, "%", null));
                for (String table : List.of("customers", "orders", "notes", "spending")) {
                    print("key", meta.getPrimaryKeys(null, schema, table));
                    print("imported", meta.getImportedKeys(null, schema, table));
                    print("exported", meta.getExportedKeys(null, schema, table));
                    print("index", meta.getIndexInfo(null, schema, table, false, true));
                    print("identifier", meta.getBestRowIdentifier(null, schema, table, 0, true));
                    print("column privilege", meta.getColumnPrivileges(null, schema, table, "id"));
                }
            }
            print("only tables", meta.getTables(null, null, "%", new String[] {"TABLE"}));
            ResultSet customer = connection.createStatement().executeQuery("SELECT feeling, moods FROM customers WHERE id = 1");
            customer.next();
            System.out.println(customer.getMetaData().getColumnTypeName(1) + " " + customer.getObject(1) + " " + Arrays.asList((Object[]) customer.getArray(2).getArray()));
        }
    }
}
