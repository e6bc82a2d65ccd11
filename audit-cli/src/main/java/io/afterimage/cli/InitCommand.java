package io.afterimage.cli;

import static java.util.Objects.requireNonNull;

import com.zaxxer.hikari.HikariDataSource;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.StandardOpenOption;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParentCommand;

@Command(
    name = "init",
    description =
        "Writes a starting configuration from the live schema. It masks columns that look like secrets, and chooses trigger capture for tables that stored code writes.")
final class InitCommand implements Callable<Integer> {
  @Mixin private final DatabaseOptions databaseOptions = new DatabaseOptions();
  @ParentCommand private @Nullable Afterimage parent;

  @Option(
      names = "--schema",
      paramLabel = "NAME",
      description = "A schema to read. Repeatable. Default: the connection's.")
  private List<String> schemas = new ArrayList<>();

  @Option(names = "--force", description = "Overwrite the file.")
  private boolean force;

  @Override
  public Integer call() throws SQLException, IOException {
    Terminal terminal = requireNonNull(parent).terminal;
    InitialConfig starter;
    try (HikariDataSource database = databaseOptions.open(terminal);
        Connection connection = database.getConnection()) {
      starter =
          new InitialConfig(
              database, new SchemaScanner(connection).tables(schemas), !schemas.isEmpty());
    }
    try {
      Files.writeString(
          databaseOptions.config,
          starter.yaml(),
          StandardOpenOption.WRITE,
          StandardOpenOption.TRUNCATE_EXISTING,
          force ? StandardOpenOption.CREATE : StandardOpenOption.CREATE_NEW);
    } catch (FileAlreadyExistsException e) {
      throw new IOException(
          databaseOptions.config
              + " exists. Name another file with --config, or overwrite it with --force.",
          e);
    } catch (NoSuchFileException e) {
      throw new IOException("The directory for " + databaseOptions.config + " does not exist.", e);
    }
    terminal.out.println("Wrote " + Printable.of(databaseOptions.config.toString()) + ".");
    starter.remarks().forEach(remark -> terminal.out.println("  " + Printable.of(remark)));
    return Afterimage.OK;
  }
}
