import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.metadata.storage.Formatter;

/** Formats a data folder if it is new, and runs a broker that is its own controller. */
public final class Broker {
  public static void main(String[] arguments) throws Exception {
    String settings = arguments[0];
    String data = arguments[1];
    if (!Files.exists(Path.of(data))) {
      new Formatter().setNodeId(1).setClusterId(Uuid.randomUuid().toString()).setDirectories(List.of(data))
          .setMetadataLogDirectory(data).setControllerListenerName("CONTROLLER").run();
    }
    kafka.Kafka.main(new String[] {settings});
  }
}
