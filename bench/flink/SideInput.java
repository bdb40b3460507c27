import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.LookupTableSource;
import org.apache.flink.table.connector.source.lookup.LookupFunctionProvider;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.factories.DynamicTableSourceFactory;
import org.apache.flink.table.functions.FunctionContext;
import org.apache.flink.table.functions.LookupFunction;

/**
 * The connector "lookup": a directory of CSV files of a number and a text, held in a hash map.
 * Flink's file connector cannot look rows up, and an ordinary join would keep the whole stream.
 */
public final class SideInput implements DynamicTableSourceFactory {
    @Override
    public String factoryIdentifier() {
        return "lookup";
    }

    @Override
    public Set<ConfigOption<?>> requiredOptions() {
        return Set.of();
    }

    @Override
    public Set<ConfigOption<?>> optionalOptions() {
        return Set.of();
    }

    @Override
    public DynamicTableSource createDynamicTableSource(Context context) {
        return new Source(context.getCatalogTable().getOptions().get("path"));
    }

    private record Source(String directory) implements LookupTableSource {
        @Override
        public LookupRuntimeProvider getLookupRuntimeProvider(LookupContext context) {
            return LookupFunctionProvider.of(new Lookup(directory));
        }

        @Override
        public DynamicTableSource copy() {
            return this;
        }

        @Override
        public String asSummaryString() {
            return directory;
        }
    }

    public static final class Lookup extends LookupFunction {
        private final String directory;
        private final Map<Long, List<RowData>> rows = new HashMap<>();

        Lookup(String directory) {
            this.directory = directory;
        }

        @Override
        public void open(FunctionContext context) throws IOException {
            for (String name : Path.of(directory).toFile().list()) {
                for (String line : Files.readAllLines(Path.of(directory, name))) {
                    String[] fields = line.split(",");
                    Long id = Long.valueOf(fields[0]);
                    rows.put(id, List.of(GenericRowData.of(id, StringData.fromString(fields[1]))));
                }
            }
        }

        @Override
        public Collection<RowData> lookup(RowData key) {
            return rows.getOrDefault(key.getLong(0), List.of());
        }
    }
}
