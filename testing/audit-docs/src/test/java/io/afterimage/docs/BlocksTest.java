package io.afterimage.docs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import io.afterimage.docs.Page.Block;
import io.afterimage.jdbc.support.Database;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** What can be checked of the manual's code without a database server. */
class BlocksTest {
  private static final String FRAMEWORKS = "docs/quarkus-micronaut.md";

  /** These pages' code needs a framework or JUnit, so it is quoted from tests that run it. */
  private static final Set<String> QUOTING =
      Set.of("docs/spring.md", "docs/testing.md", FRAMEWORKS);

  private static final Set<String> RUN = Set.of("java", "yaml", "sql", "sh");
  private static final Set<String> ONLY_SHOWN = Set.of("text", "json", "xml", "ini", "properties");

  static Stream<Page> pages() throws IOException {
    return Page.all().stream().filter(page -> !QUOTING.contains(page.name()));
  }

  static Stream<Page> quotingPages() {
    return QUOTING.stream().sorted().map(Page::read);
  }

  @ParameterizedTest
  @MethodSource("pages")
  void noBlockEscapesByItsLanguage(Page page) {
    assertThat(page.blocks())
        .filteredOn(block -> !RUN.contains(block.language()))
        .filteredOn(block -> !ONLY_SHOWN.contains(block.language()))
        .as("blocks of " + page + " in a language that is neither run nor known to be only shown")
        .isEmpty();
  }

  @Test
  void javaCompilesAndConfigurationsLoad() throws IOException {
    for (Page page : pages().filter(BlocksTest::hasCode).toList()) {
      PageCompiler.compile(page);
      for (Block block : page.blocks().stream().filter(Walkthrough::isConfiguration).toList()) {
        assertThatCode(() -> Database.config(block.code()))
            .as("%s, line %s", page, block.line())
            .doesNotThrowAnyException();
      }
    }
  }

  static boolean hasCode(Page page) {
    return page.blocks().stream().anyMatch(block -> RUN.contains(block.language()));
  }

  @Test
  void everyCommandThatIsListedAsNotRunIsInTheManual() throws IOException {
    List<String> lines =
        Page.all().stream()
            .flatMap(page -> page.blocks("sh").stream())
            .flatMap(block -> block.code().lines())
            .toList();
    assertThat(Terminal.NOT_RUN.keySet())
        .allMatch(command -> lines.stream().anyMatch(line -> line.startsWith(command)));
  }

  @ParameterizedTest
  @MethodSource("quotingPages")
  void aQuotingPageHasNoCommandThatShouldBeRun(Page page) {
    assertThat(page.blocks("sh")).flatMap(block -> Terminal.commandsToRun(block.code())).isEmpty();
  }

  @ParameterizedTest
  @MethodSource("quotingPages")
  void aQuotingPageQuotesCodeThatIsTested(Page page) throws IOException {
    List<String> sources = new ArrayList<>();
    for (String tree :
        List.of(
            "audit-examples/src",
            "audit-examples/spring-boot/src",
            "audit-spring-boot-starter/src/test",
            "testing/audit-micronaut-tests/src",
            "testing/audit-quarkus-tests/src")) {
      try (Stream<Path> files = Files.walk(Page.ROOT.resolve(tree))) {
        for (Path file : files.filter(path -> path.toString().endsWith(".java")).toList()) {
          sources.add(squeezed(Files.readString(file)));
        }
      }
    }
    assertThat(page.blocks("java"))
        .filteredOn(block -> sources.stream().noneMatch(s -> s.contains(squeezed(block.code()))))
        .as("blocks that stand in no source file of the examples or the frameworks' tests")
        .isEmpty();
  }

  @Test
  void theFrameworksSettingsAreThoseOfTheirTestApplications() {
    Page page = Page.read(FRAMEWORKS);
    assertThat(page.blocks("properties"))
        .isNotEmpty()
        .allSatisfy(
            block ->
                assertThat(resourceOf(block.section(), "application.properties"))
                    .content()
                    .contains(block.code()));
    for (String framework : List.of("quarkus", "micronaut")) {
      assertThat(resourceOf(framework, "audit.yml")).hasContent(page.blocks("yaml").get(0).code());
    }
  }

  private static Path resourceOf(String framework, String name) {
    return Page.ROOT.resolve("testing/audit-" + framework + "-tests/src/main/resources/" + name);
  }

  /** Also drops the last brace, so that a block can leave out the later members of a class. */
  private static String squeezed(String code) {
    return code.replaceAll("\\s", "").replaceFirst("}$", "");
  }
}
