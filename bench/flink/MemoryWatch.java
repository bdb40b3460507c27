import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryType;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/**
 * Finds the least memory that a job needs: the greatest heap that is live after a full collection,
 * plus classes, compiled code and direct buffers. Neither the size of the heap counts, nor what
 * earlier jobs have left in the JVM.
 */
final class MemoryWatch implements AutoCloseable {
    private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();
    /** What the JVM held before its first job, and how much more before this one. */
    private static long atFirst, heapAtFirst;
    private final long leftOver;
    private volatile long peak;
    private long live, dueAt;

    MemoryWatch(boolean watching) throws InterruptedException {
        System.gc();
        if (atFirst == 0) {
            atFirst = held();
            heapAtFirst = survivors();
        }
        // The state of the last job is let go of a moment after its end.
        for (int tries = 0; watching && tries < 25 && survivors() > heapAtFirst + (32 << 20); tries++) {
            Thread.sleep(200);
            System.gc();
        }
        leftOver = Math.max(held() - atFirst, 0);
        if (watching) {
            timer.scheduleWithFixedDelay(this::look, 100, 100, TimeUnit.MILLISECONDS);
        }
    }

    /** Collects for a tenth of the time, and whenever half as much again has survived. */
    private void look() {
        long began = System.nanoTime();
        if (live > 0 && began - dueAt < 0 && survivors() < live + live / 2) {
            return;
        }
        System.gc();
        dueAt = began + 10 * (System.nanoTime() - began);
        live = survivors();
        peak = Math.max(peak, held() - leftOver);
    }

    private static long held() {
        long total = survivors() + ManagementFactory.getMemoryMXBean().getNonHeapMemoryUsage().getUsed();
        for (BufferPoolMXBean buffers : ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class)) {
            total += buffers.getMemoryUsed();
        }
        return total;
    }

    private static long survivors() {
        long bytes = 0;
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            if (pool.getType() == MemoryType.HEAP && !pool.getName().contains("Eden")) {
                bytes += pool.getUsage().getUsed();
            }
        }
        return bytes;
    }

    long peak() {
        return peak;
    }

    @Override
    public void close() throws InterruptedException {
        timer.shutdown();
        timer.awaitTermination(1, TimeUnit.MINUTES);
    }
}
