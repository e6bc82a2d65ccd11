package io.afterimage.cli;

import io.afterimage.internal.Age;
import io.afterimage.internal.Problems;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ScopeType;

/**
 * The root command. It runs a subcommand, and turns its failure into a message and an exit code.
 */
@Command(
    name = "afterimage",
    description = "Sets up and reads an Afterimage audit trail.",
    mixinStandardHelpOptions = true,
    versionProvider = Afterimage.Version.class,
    scope = ScopeType.INHERIT,
    sortOptions = false,
    subcommands = {
      InitCommand.class,
      ScriptCommand.class,
      InstallCommand.class,
      CheckCommand.class,
      JobsCommand.class,
      ConsumeCommand.class,
      RelayCommand.class,
      QueueCommand.class,
      HistoryCommand.class,
      EventsCommand.class,
      BlameCommand.class,
      AsOfCommand.class,
      BaselineCommand.class,
      UndoCommand.class,
      VerifyCommand.class,
      ReportCommand.class,
      AcknowledgeCommand.class,
      SealCommand.class,
      PurgeCommand.class,
      HoldCommand.class,
      EraseCommand.class
    },
    exitCodeListHeading = "%nExit codes:%n",
    exitCodeList = {"0:all is well", "1:there are findings", "2:an error"})
final class Afterimage {
  static final int OK = 0;
  static final int FINDINGS = 1;
  static final int ERROR = 2;

  final Terminal terminal;

  static final class Version implements CommandLine.IVersionProvider {
    @Override
    public String[] getVersion() {
      return new String[] {
        "afterimage "
            + Objects.toString(Afterimage.class.getPackage().getImplementationVersion(), "")
      };
    }
  }

  private Afterimage(Terminal terminal) {
    this.terminal = terminal;
  }

  static int run(Terminal terminal, String... arguments) {
    for (int i = 0; i < arguments.length; i++) {
      terminal.hidePasswordsIn(arguments[i]);
      if (arguments[i].matches("(?is)--(password|pass|pwd)(=.*)?|-p.*")) {
        terminal.printMessage(
            "afterimage: A password is not taken as an argument, where others could read it. Set "
                + DatabaseOptions.PASSWORD
                + ", or use --ask-password.");
        return ERROR;
      }
    }
    CommandLine commands =
        new CommandLine(new Afterimage(terminal))
            .setOut(terminal.out)
            .setExpandAtFiles(false)
            .registerConverter(Instant.class, TimeParser::instant)
            .registerConverter(Duration.class, TimeParser::interval)
            .registerConverter(Age.class, TimeParser::age)
            .setCaseInsensitiveEnumValuesAllowed(true)
            .setParameterExceptionHandler(
                (e, unused) ->
                    fail(
                        terminal,
                        e.getMessage()
                            + ". See "
                            + e.getCommandLine().getCommandSpec().qualifiedName()
                            + " --help."))
            .setExecutionExceptionHandler((e, command, parsed) -> fail(terminal, describe(e)));
    try {
      int code = commands.execute(arguments.length == 0 ? new String[] {"--help"} : arguments);
      terminal.flush();
      return arguments.length == 0 ? ERROR : code;
    } catch (IOException | LinkageError | VirtualMachineError e) {
      // An uncaught error would exit with 1, which means findings.
      return fail(terminal, describe(e));
    }
  }

  private static int fail(Terminal terminal, String message) {
    List<String> lines = Problems.lines(message);
    terminal.printMessage("afterimage: " + lines.get(0));
    lines.stream().skip(1).forEach(problem -> terminal.printMessage("- " + problem));
    return ERROR;
  }

  private static String describe(Throwable failure) {
    if (failure instanceof UncheckedIOException e && e.getCause() != null) {
      return describe(e.getCause());
    }
    if (failure instanceof FileSystemException e) {
      return e.getFile()
          + " cannot be used: "
          + Objects.toString(
              e.getReason(),
              e instanceof NoSuchFileException ? "no such file or directory" : "permission denied")
          + ".";
    }
    boolean explains =
        failure instanceof SQLException
            || failure instanceof IllegalArgumentException
            || failure.getClass() == IOException.class;
    return explains && failure.getMessage() != null ? failure.getMessage() : failure.toString();
  }
}
