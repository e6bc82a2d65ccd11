package io.afterimage.jdbc;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaMember;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import io.afterimage.jdbc.internal.dialect.Dialects;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
  private static final String JDBC = "io.afterimage.jdbc..";
  private static final String INTERNAL = "io.afterimage.jdbc.internal.";
  // From the top down.
  private static final List<String> WRITE_PATH =
      List.of(
          "driver",
          "proxy",
          "pipeline",
          "bypass",
          "transaction",
          "plan",
          "setup",
          "schema",
          "runtime",
          "metadata",
          "feed",
          "store",
          "keyed",
          "spi",
          "catalog",
          "scan");
  static final JavaClasses CLASSES =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .importPackages("io.afterimage");

  @Test
  void theCoreDoesNotDependOnTheJdbcModule() {
    noClasses()
        .that()
        .resideOutsideOfPackage(JDBC)
        .should()
        .dependOnClassesThat()
        .resideInAPackage(JDBC)
        .check(CLASSES);
  }

  @Test
  void theCoreHoldsNoSql() throws IOException {
    noClasses()
        .that()
        .resideOutsideOfPackage(JDBC)
        .should()
        .accessClassesThat()
        .resideInAnyPackage("java.sql..", "javax.sql..")
        .check(CLASSES);
    assertThat(
            linesMatching(
                "../audit-core",
                "(?i)\"(select .* from|insert into|update \\S+ set|delete from|create table) "))
        .isEmpty();
  }

  @Test
  void publicSignaturesShowNoInternalOrJacksonType() {
    List<JavaClass> api =
        CLASSES.stream()
            .filter(type -> !type.getPackageName().contains(".internal") && isVisible(type))
            .toList();
    List<String> leaks = new ArrayList<>();
    for (JavaClass type : api) {
      Stream.concat(type.getSuperclass().stream(), type.getInterfaces().stream())
          .filter(
              parent ->
                  parent.getAllInvolvedRawTypes().stream().anyMatch(ArchitectureTest::isHidden))
          .forEach(parent -> leaks.add(type.getName() + " is a " + parent.getName()));
      type.getMembers().stream()
          .filter(ArchitectureTest::isVisible)
          .filter(
              member ->
                  member.getAllInvolvedRawTypes().stream().anyMatch(ArchitectureTest::isHidden))
          .forEach(member -> leaks.add(member.getFullName()));
    }

    assertThat(api).extracting(JavaClass::getSimpleName).contains("AuditConfig", "AuditDataSource");
    assertThat(leaks).isEmpty();
  }

  @Test
  void oneClassNamesTheDialects() {
    String ofAnEngine = INTERNAL + "dialect.*..";
    noClasses()
        .that()
        .resideOutsideOfPackage(ofAnEngine)
        .and()
        .doNotBelongToAnyOf(Dialects.class)
        .should()
        .dependOnClassesThat()
        .resideInAPackage(ofAnEngine)
        .check(CLASSES);
  }

  @Test
  void sharedCodeHoldsNoGrammarOfOneEngine() throws IOException {
    String inString = "^(?!\\s*(/?\\*|//)).*(\"|^\\s+[A-Z]+ ).*";
    String clauses =
        "\\b(FETCH FIRST|LIMIT |FOR UPDATE|SKIP LOCKED|SAVEPOINT |RETURNING|ON CONFLICT|NEXT VALUE)";
    String words =
        "\\b(pg_|ABORT\\b|ATTACH|DBLINK|DETACH|INHERIT|PLPGSQL|RUNSCRIPT|TABLESPACE|UNLOGGED)"
            + "|(?<=\")(CHANGE|MODIFY|SEARCH_PATH|SET_CONFIG|XA)\"";

    // The scanner parses these clauses, and the interfaces give them standard defaults.
    assertThat(linesMatching(".", inString + clauses, "dialect", "scan", "spi")).isEmpty();
    assertThat(linesMatching(".", inString + "(" + words + ")", "dialect")).isEmpty();
  }

  @Test
  void dialectsDoNotKnowEachOther() {
    slices().matching(INTERNAL + "dialect.(*)..").should().notDependOnEachOther().check(CLASSES);
  }

  @Test
  void aDriverIsUsedOnlyByItsDialect() {
    noClasses()
        .that()
        .resideOutsideOfPackage(INTERNAL + "dialect.h2..")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("org.h2..")
        .check(CLASSES);
    noClasses()
        .that()
        .resideOutsideOfPackage(INTERNAL + "dialect.postgres..")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("org.postgresql..")
        .check(CLASSES);
    // MariaDB has two drivers, of which the application brings one.
    Map.of("MariaConnector", "org.mariadb..", "MysqlConnector", "com.mysql..")
        .forEach(
            (user, driver) ->
                noClasses()
                    .that()
                    .doNotHaveSimpleName(user)
                    .should()
                    .dependOnClassesThat()
                    .resideInAPackage(driver)
                    .check(CLASSES));
  }

  @Test
  void packagesFormNoCycle() {
    slices().matching("io.afterimage.jdbc.(**)").should().beFreeOfCycles().check(CLASSES);
  }

  @Test
  void eachPackageOfTheWritePathUsesOnlyThoseBelowIt() {
    List<String> above = new ArrayList<>();
    for (String name : WRITE_PATH) {
      if (!above.isEmpty()) {
        noClasses()
            .that()
            .resideInAPackage(INTERNAL + name + "..")
            .should()
            .dependOnClassesThat()
            .resideInAnyPackage(above.toArray(String[]::new))
            .check(CLASSES);
      }
      above.add(INTERNAL + name + "..");
    }
  }

  @Test
  void theWritePathDoesNotKnowTheFeatures() {
    String[] features =
        Stream.of("apply", "history", "integrity", "job", "queue", "replica", "report")
            .flatMap(name -> Stream.of("io.afterimage.jdbc." + name + "..", INTERNAL + name + ".."))
            .toArray(String[]::new);
    noClasses()
        .that()
        .resideInAPackage(INTERNAL + ".")
        .and()
        .resideOutsideOfPackages(features)
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(features)
        .check(CLASSES);
  }

  @Test
  void theClassesThatTheArchitecturePageNamesExist() throws IOException {
    List<String> named =
        Pattern.compile("`([A-Z][a-z0-9]+(?:[A-Z][a-z]+)*)`")
            .matcher(Files.readString(Path.of("../docs/architecture.md")))
            .results()
            .map(match -> match.group(1))
            .filter(name -> !name.endsWith("Test"))
            .toList();

    assertThat(named)
        .isNotEmpty()
        .isSubsetOf(CLASSES.stream().map(JavaClass::getSimpleName).toList());
  }

  // A monitor pins a virtual thread while it waits for the database. ArchUnit sees no blocks.
  @Test
  void nothingIsSynchronized() throws IOException {
    String monitor = "^[^*/\"]*\\bsynchronized(\\b|[A-Z])";

    assertThat(linesMatching(".", monitor)).isEmpty();
    assertThat(linesMatching("../audit-core", monitor)).isEmpty();
  }

  private static boolean isVisible(JavaClass type) {
    return type.getModifiers().contains(JavaModifier.PUBLIC)
        && type.getEnclosingClass().map(ArchitectureTest::isVisible).orElse(true);
  }

  private static boolean isVisible(JavaMember member) {
    return member.getModifiers().contains(JavaModifier.PUBLIC)
        || member.getModifiers().contains(JavaModifier.PROTECTED);
  }

  private static boolean isHidden(JavaClass type) {
    return resideInAnyPackage("io.afterimage..internal..", "com.fasterxml..").test(type);
  }

  private static List<String> linesMatching(String module, String regex, String... exceptPackages)
      throws IOException {
    Pattern pattern = Pattern.compile(regex);
    List<Path> sources;
    try (Stream<Path> files = Files.walk(Path.of(module, "src/main/java"))) {
      sources =
          files
              .filter(Files::isRegularFile)
              .filter(file -> Stream.of(exceptPackages).noneMatch(name -> isIn(file, name)))
              .toList();
    }
    assertThat(sources).isNotEmpty();
    List<String> found = new ArrayList<>();
    for (Path source : sources) {
      Files.readAllLines(source).stream()
          .filter(pattern.asPredicate())
          .forEach(line -> found.add(source.getFileName() + ": " + line.strip()));
    }
    return found;
  }

  private static boolean isIn(Path source, String internalPackage) {
    return source.toString().replace('\\', '/').contains("/internal/" + internalPackage + "/");
  }
}
