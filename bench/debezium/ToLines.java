import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.format.Json;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Properties;
import java.util.concurrent.CountDownLatch;

/** Writes so many change events as JSON Lines, and prints the seconds from the first to the last. */
public final class ToLines {
  private static long count;
  private static long first;
  private static long last;

  public static void main(String[] arguments) throws Exception {
    var settings = new Properties();
    try (var reader = Files.newBufferedReader(Path.of(arguments[0]))) {
      settings.load(reader);
    }
    long wanted = Long.parseLong(arguments[2]);
    var done = new CountDownLatch(1);
    try (var lines = Files.newBufferedWriter(Path.of(arguments[1]));
        var engine = DebeziumEngine.create(Json.class).using(settings)
            .using((success, message, error) -> {
              if (!success) {
                error.printStackTrace();
                System.exit(1);
              }
            })
            .notifying((events, committer) -> {
              if (count == 0) first = System.nanoTime();
              try {
                for (var event : events) {
                  lines.append(event.value()).append('\n');
                  committer.markProcessed(event);
                }
                lines.flush();
              } catch (IOException error) {
                throw new UncheckedIOException(error);
              }
              committer.markBatchFinished();
              last = System.nanoTime();
              count += events.size();
              if (count >= wanted) done.countDown();
            }).build()) {
      new Thread(engine).start();
      done.await();
    }
    System.out.println((last - first) / 1e9);
    System.exit(0);
  }
}
