package io.afterimage;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.afterimage.internal.NamePattern;
import io.afterimage.internal.Settings;
import io.afterimage.internal.TableRule;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Period;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AuditConfigTest {
  @TempDir Path folder;

  @Test
  void hasDefaults() {
    Settings settings = Settings.of(AuditConfig.builder().table("book").build());

    assertThat(settings.trailName()).isEqualTo("audit_log");
    assertThat(settings.catalogCheckInterval()).isEqualTo(Duration.ofSeconds(1));
    assertThat(settings)
        .extracting("validateOnly", "deferTableCheck", "trial", "requireUser")
        .containsOnly(false);
    assertThat(settings)
        .extracting("trailSchema", "publishUserAs", "publishNameAs", "publishTagsAs")
        .containsOnlyNulls();
    assertThat(settings.sinks()).isEmpty();
    assertThat(settings.suppliedContext()).isNull();
    TableRule book = settings.tables().get(0);
    assertThat(book.schema()).isNull();
    assertThat(book).extracting("include", "exclude", "mask", "key").containsOnly(List.of());
    assertThat(book.operations())
        .containsExactly(Operation.INSERT, Operation.UPDATE, Operation.DELETE);
    assertThat(book.skipUnchanged()).isFalse();
  }

  @Test
  void readsEveryOption() {
    Settings settings = Settings.of(AuditConfig.fromClasspath("every-option.yml"));

    assertThat(settings)
        .extracting("trailName", "trailSchema", "publishUserAs", "publishNameAs", "publishTagsAs")
        .containsExactly("history", "audit", "var.logged_user", "var.action", "var.tags");
    assertThat(settings)
        .extracting("validateOnly", "deferTableCheck", "trial", "requireUser")
        .containsOnly(true);
    assertThat(settings.requiredTags()).containsExactly("ticket", "reason");
    assertThat(settings.catalogCheckInterval()).isEqualTo(Duration.ofMillis(250));
    assertThat(settings.tables())
        .extracting(rule -> rule.schema() + " " + rule.table())
        .containsExactly("null book", "sales order", "tenant_* order_*", "null invoice");
    assertThat(settings.tables().get(1).include()).hasToString("[total, state]");
    TableRule orders = settings.tables().get(2);
    assertThat(orders.exclude()).hasToString("[last_seen]");
    assertThat(orders.mask()).hasToString("[card_number, *_secret, ssn?]");
    assertThat(orders.key()).hasToString("[a, b]");
    assertThat(orders.operations()).containsExactly(Operation.INSERT, Operation.DELETE);
    assertThat(orders.skipUnchanged()).isTrue();
    assertThat(orders.mask().get(0).location()).isEqualTo("every-option.yml, line 24");
  }

  @Test
  void builderSaysWhatYamlSays() {
    AuditConfig built =
        AuditConfig.builder()
            .trailName("history")
            .retention(Period.ofYears(2))
            .trailSchema("audit")
            .validateOnly(true)
            .deferTableCheck(true)
            .trial(true)
            .catalogCheckInterval(Duration.ofMillis(250))
            .requireUser(true)
            .requireTags("ticket", "reason")
            .publishUserAs("var.logged_user")
            .publishNameAs("var.action")
            .publishTagsAs("var.tags")
            .table("book")
            .table("sales.order", t -> t.capture(Capture.PROXY).include("total", "state"))
            .table(
                "order_*",
                t ->
                    t.schema("tenant_*")
                        .exclude("last_seen")
                        .mask("card_number", "*_secret", "ssn?")
                        .key("a", "b")
                        .operations(Operation.INSERT, Operation.DELETE)
                        .skipUnchanged(true)
                        .versionColumn("revision")
                        .retention(Period.ofMonths(6))
                        .changeTable(
                            c ->
                                c.name("order_history")
                                    .schema("reports")
                                    .columns("total", "state?")
                                    .values(Images.NEW)
                                    .metadata(
                                        ChangeTableBuilder.Metadata.APP_USER,
                                        ChangeTableBuilder.Metadata.TX_ORDER)
                                    .options("TABLESPACE archive")))
            .table("invoice", t -> t.stopChangeTable())
            .excludeTable("order_draft")
            .acceptRoute("book", "the view cheap")
            .build();

    assertThat(Settings.of(built))
        .isEqualTo(Settings.of(AuditConfig.fromClasspath("/every-option.yml")));
  }

  @Test
  void aTableMayChooseAnotherCaptureThanTheDefault() {
    Settings settings =
        Settings.of(
            AuditConfig.builder()
                .capture(Capture.TRIGGER)
                .table("book")
                .table("note", t -> t.capture(Capture.PROXY))
                .build()
                .toBuilder()
                .build());

    assertThat(settings.tables())
        .map(settings::captureOf)
        .containsExactly(Capture.TRIGGER, Capture.PROXY);
  }

  @Test
  void toBuilderKeepsEverythingAndLeavesTheOriginalAlone() {
    AuditSink first = (connection, entries) -> {};
    AuditSink second = (connection, entries) -> {};
    AuditConfig original =
        AuditConfig.fromClasspath("every-option.yml").toBuilder()
            .sink(first)
            .contextSupplier(() -> AuditContext.user("alice"))
            .build();

    Settings extended = Settings.of(original.toBuilder().sink(second).table("author").build());

    assertThat(Settings.of(original.toBuilder().build())).isEqualTo(Settings.of(original));
    assertThat(extended.sinks()).containsExactly(first, second);
    assertThat(extended.suppliedContext()).isEqualTo(AuditContext.user("alice"));
    assertThat(extended.tables()).hasSize(5);
    assertThat(Settings.of(original).sinks()).containsExactly(first);
    assertThat(Settings.of(original).tables()).hasSize(4);
  }

  @Test
  void secondMaskCallDoesNotUnmaskTheFirst() {
    AuditConfig config = AuditConfig.builder().table("t", t -> t.mask("a").mask("b")).build();

    assertThat(Settings.of(config).tables().get(0).mask())
        .extracting(NamePattern::text)
        .containsExactly("a", "b");
  }

  @Test
  void builderChecksItsInput() {
    AuditConfig.Builder builder = AuditConfig.builder();

    assertRefused(builder::build, "the builder: no tables");
    assertRefused(() -> builder.table("a, b"), "several names");
    assertRefused(() -> builder.table("t", t -> t.include()), "empty list");
    assertRefused(() -> builder.table("t", t -> t.exclude("a").include("b")), "Keep one");
    assertRefused(() -> builder.table("t", t -> t.operations(Operation.SNAPSHOT)), "only among");
    assertRefused(() -> builder.catalogCheckInterval(Duration.ofMillis(-1)), "from 0");
    assertRefused(() -> builder.trailName("x".repeat(41)), "1 to 40");
    assertRefused(() -> builder.table("t").table("t"), "already listed");
  }

  @Test
  void errorsNameTheFile() throws IOException {
    Path file = Files.writeString(folder.resolve("audit.yml"), "tables:\n  book:\n    msak: a\n");

    assertRefused(() -> AuditConfig.fromYaml(file), file + ", line 3: unknown key");
  }

  @Test
  void reportsSourcesThatCannotBeRead() throws IOException {
    Path latin = Files.writeString(folder.resolve("latin.yml"), "tables: [bücher]", ISO_8859_1);
    Path missing = folder.resolve("missing.yml");

    assertRefused(() -> AuditConfig.fromYaml(latin), "not UTF-8");
    assertRefused(() -> AuditConfig.fromYaml(missing), "no file " + missing);
    assertRefused(() -> AuditConfig.fromYaml(folder), "Cannot read " + folder);
    assertRefused(() -> AuditConfig.fromClasspath("missing.yml"), "no resource missing.yml");
  }

  private static void assertRefused(ThrowingCallable call, String message) {
    assertThatExceptionOfType(AuditConfigException.class)
        .isThrownBy(call)
        .withMessageContaining(message);
  }
}
