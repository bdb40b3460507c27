import java.lang.reflect.Field;
import java.util.Collection;
import java.util.Comparator;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.connector.file.src.AbstractFileSource;
import org.apache.flink.connector.file.src.FileSourceSplit;
import org.apache.flink.connector.file.src.assigners.FileSplitAssigner;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.transformations.SourceTransformation;

/**
 * Hands out files in order of name, so that each reader's event time only grows. Flink's own order
 * is arbitrary, and its watermarks would then drop rows.
 */
final class FilesInOrder implements FileSplitAssigner {
    /** When the first file was handed out, which is after planning and deployment. */
    static final AtomicLong beganAt = new AtomicLong();

    private final PriorityQueue<FileSourceSplit> splits = new PriorityQueue<>(
            Comparator.comparing((FileSourceSplit split) -> split.path().getName()).thenComparing(FileSourceSplit::offset));

    private FilesInOrder(Collection<FileSourceSplit> initial) {
        splits.addAll(initial);
    }

    /** The SQL connector has no option for its assigner, so the planned sources are changed. */
    static void install(StreamExecutionEnvironment env) throws ReflectiveOperationException {
        Field assigner = AbstractFileSource.class.getDeclaredField("assignerFactory");
        assigner.setAccessible(true);
        int found = 0;
        for (Transformation<?> root : env.getTransformations()) {
            for (Transformation<?> step : root.getTransitivePredecessors()) {
                if (step instanceof SourceTransformation) {
                    assigner.set(((SourceTransformation<?, ?, ?>) step).getSource(), (FileSplitAssigner.Provider) FilesInOrder::new);
                    found++;
                }
            }
        }
        if (found == 0) {
            throw new IllegalStateException("the job has no file source");
        }
        beganAt.set(0);
    }

    @Override
    public Optional<FileSourceSplit> getNext(String host) {
        beganAt.compareAndSet(0, System.nanoTime());
        return Optional.ofNullable(splits.poll());
    }

    @Override
    public void addSplits(Collection<FileSourceSplit> more) {
        splits.addAll(more);
    }

    @Override
    public Collection<FileSourceSplit> remainingSplits() {
        return splits;
    }
}
