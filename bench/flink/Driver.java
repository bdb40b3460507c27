import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.TableDescriptor;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;

/**
 * Runs Flink jobs one after another in this JVM. A line of input is "time PATH" or "check PATH",
 * where the file has statements that end with a query. The answer is a line of JSON.
 */
public final class Driver {
    private static final int CORES = Runtime.getRuntime().availableProcessors();

    public static void main(String[] arguments) {
        try (BufferedReader requests = new BufferedReader(new InputStreamReader(System.in))) {
            MiniCluster cluster = new MiniCluster(new MiniClusterConfiguration.Builder()
                    .setConfiguration(settings()).setCommonBindAddress("127.0.0.1").withRandomPorts().setNumSlotsPerTaskManager(CORES).build());
            cluster.start();
            for (String request; (request = requests.readLine()) != null; ) {
                String[] words = request.split(" ", 2);
                System.out.println(run(cluster, Files.readString(Path.of(words[1])).split(";\n"), words[0].equals("check")));
            }
        } catch (Throwable failure) {
            failure.printStackTrace();
            System.exit(1);
        }
        System.exit(0);
    }

    private static Configuration settings() {
        Configuration c = new Configuration();
        c.setString("execution.runtime-mode", "streaming");
        c.setString("parallelism.default", Integer.toString(CORES));
        c.setString("pipeline.object-reuse", "true");
        c.setString("state.backend.type", "hashmap");
        c.setString("restart-strategy.type", "none");
        c.setString("table.exec.mini-batch.enabled", "true");
        c.setString("table.exec.mini-batch.allow-latency", "2 s");
        c.setString("table.exec.mini-batch.size", "50000");
        c.setString("table.local-time-zone", "UTC");
        c.setString("rest.bind-address", "127.0.0.1");
        c.setString("jobmanager.bind-host", "127.0.0.1");
        c.setString("taskmanager.bind-host", "127.0.0.1");
        // A long collection is not a lost task manager.
        c.setString("heartbeat.timeout", "10 min");
        return c;
    }

    private static long processorTime() {
        return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
    }

    private static String run(MiniCluster cluster, String[] statements, boolean check) throws Exception {
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment(settings());
        StreamTableEnvironment tables = StreamTableEnvironment.create(env);
        int last = statements.length - 1;
        for (int i = 0; i < last; i++) {
            tables.executeSql(statements[i]);
        }
        TableDescriptor output = TableDescriptor.forConnector("output").option("digest", Boolean.toString(check)).build();
        tables.createStatementSet().add(tables.sqlQuery(statements[last]).insertInto(output)).attachAsDataStream();
        FilesInOrder.install(env);
        JobGraph job = env.getStreamGraph().getJobGraph();
        Output.reset();
        try (MemoryWatch memory = new MemoryWatch(check)) {
            long processorBefore = processorTime();
            cluster.executeJobBlocking(job);
            return String.format("{\"Nanoseconds\": %d, \"Processor\": %d, \"Memory\": %d, \"Rows\": %d, \"Sum\": %d}",
                    Output.endedAt.get() - FilesInOrder.beganAt.get(), processorTime() - processorBefore,
                    memory.peak(), Output.rows.get(), Output.sum.get());
        }
    }
}
