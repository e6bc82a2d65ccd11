package io.afterimage.cli;

import io.afterimage.AuditConfig;
import io.afterimage.MessageFormat;
import io.afterimage.jdbc.queue.AuditQueue;
import io.afterimage.jdbc.queue.BatchHandler;
import io.afterimage.jdbc.queue.DestinationUnavailableException;
import io.afterimage.jdbc.queue.Subscription;
import java.io.IOException;
import java.sql.SQLException;
import java.util.Map;
import javax.sql.DataSource;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "consume",
    description =
        "Prints a subscription's messages, one on each line, and acknowledges each once it is written.")
final class ConsumeCommand extends DatabaseCommand {
  @Parameters(paramLabel = "SUBSCRIPTION")
  private String subscription = "";

  @Option(names = "--format", description = "json, xml or debezium. Default: json.")
  private MessageFormat format = MessageFormat.JSON;

  @Mixin private final ConsumerRunner runner = new ConsumerRunner();

  @Override
  int run(DataSource database, AuditConfig config) throws SQLException, IOException {
    Shell shell = shell();
    BatchHandler print =
        messages -> {
          messages.forEach(message -> shell.out.print(format.write(message) + "\n"));
          try {
            shell.flush();
          } catch (IOException e) {
            // Its reader is gone for good, and the messages stay in the queue.
            shell.stop();
            throw new DestinationUnavailableException(String.valueOf(e.getMessage()), e);
          }
        };
    Subscription source = AuditQueue.of(database, config).subscription(subscription);
    return runner.run(shell, Map.of(source, source.eachBatch(print)), 1);
  }
}
