import java.nio.charset.StandardCharsets;
import java.time.format.DateTimeFormatter;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.zip.CRC32;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.SinkV2Provider;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;

/**
 * The connector "output". It is Flink's blackhole, but notes when the input ended. With the option
 * "digest" it adds up the changes as checkFreshet does, in bench/streaming_freshet.go.
 */
public final class Output implements DynamicTableSinkFactory {
    static final AtomicLong endedAt = new AtomicLong(), rows = new AtomicLong(), sum = new AtomicLong();

    static void reset() {
        endedAt.set(Long.MIN_VALUE);
        rows.set(0);
        sum.set(0);
    }

    @Override
    public String factoryIdentifier() {
        return "output";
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
    public DynamicTableSink createDynamicTableSink(Context context) {
        boolean digests = Boolean.parseBoolean(context.getCatalogTable().getOptions().get("digest"));
        return new Table((RowType) context.getPhysicalRowDataType().getLogicalType(), digests);
    }

    private record Table(RowType type, boolean digests) implements DynamicTableSink, java.io.Serializable {
        @Override
        public ChangelogMode getChangelogMode(ChangelogMode offered) {
            ChangelogMode.Builder wanted = ChangelogMode.newBuilder();
            for (RowKind kind : offered.getContainedKinds()) {
                if (kind != RowKind.UPDATE_BEFORE) {
                    wanted.addContainedKind(kind);
                }
            }
            return digests ? ChangelogMode.all() : wanted.build();
        }

        @Override
        public SinkRuntimeProvider getSinkRuntimeProvider(DynamicTableSink.Context context) {
            return SinkV2Provider.of((Sink<RowData>) init -> digests ? new Digest(type) : new Discard());
        }

        @Override
        public DynamicTableSink copy() {
            return this;
        }

        @Override
        public String asSummaryString() {
            return "output";
        }
    }

    private static class Discard implements SinkWriter<RowData> {
        long ownRows, ownSum;

        @Override
        public void write(RowData row, SinkWriter.Context context) {}

        @Override
        public void flush(boolean ended) {
            if (ended) {
                endedAt.accumulateAndGet(System.nanoTime(), Math::max);
                rows.addAndGet(ownRows);
                sum.addAndGet(ownSum);
            }
        }

        @Override
        public void close() {}
    }

    private static final class Digest extends Discard {
        private final RowData.FieldGetter[] fields;
        private final StringBuilder line = new StringBuilder();
        private TimestampData lastTime;
        private String lastTimeText;

        Digest(RowType type) {
            fields = new RowData.FieldGetter[type.getFieldCount()];
            for (int i = 0; i < fields.length; i++) {
                fields[i] = RowData.createFieldGetter(type.getTypeAt(i), i);
            }
        }

        /** Hashes the row as PostgreSQL's concat_ws writes it. */
        @Override
        public void write(RowData row, SinkWriter.Context context) {
            line.setLength(0);
            for (RowData.FieldGetter field : fields) {
                Object value = field.getFieldOrNull(row);
                if (value != null) {
                    line.append(value instanceof TimestampData time ? format(time) : value).append(',');
                }
            }
            byte[] text = line.toString().getBytes(StandardCharsets.UTF_8);
            CRC32 crc = new CRC32();
            crc.update(text, 0, text.length - 1);
            long diff = row.getRowKind() == RowKind.INSERT || row.getRowKind() == RowKind.UPDATE_AFTER ? 1 : -1;
            ownRows += diff;
            ownSum += diff * crc.getValue();
        }

        private String format(TimestampData time) {
            if (!time.equals(lastTime)) {
                lastTime = time;
                lastTimeText = DateTimeFormatter.ISO_LOCAL_DATE_TIME.format(time.toLocalDateTime()).replace('T', ' ');
            }
            return lastTimeText;
        }
    }
}
