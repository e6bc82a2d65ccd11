package io.afterimage.test;

import static java.util.Objects.requireNonNull;

import io.afterimage.AuditContext;
import io.afterimage.Operation;
import io.afterimage.jdbc.history.HistoryEntry;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.function.Supplier;
import javax.sql.DataSource;
import org.assertj.core.api.AssertProvider;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeTestExecutionCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * A JUnit extension that shows the changes recorded since the test method began, whether or not
 * they are committed. It only reads the audit table.
 *
 * <pre>{@code
 * @RegisterExtension RecordedChanges changes = RecordedChanges.in(() -> dataSource);
 *
 * assertThat(changes).hasUpdate("book", 7).by("alice").changing("price", 10, 12).andNothingElse();
 * }</pre>
 *
 * <p>An instance serves one test at a time, and is not thread-safe.
 */
public final class RecordedChanges
    implements AssertProvider<ChangesAssert>, BeforeTestExecutionCallback, AfterEachCallback {
  private final Supplier<? extends @Nullable DataSource> dataSource;

  // The id of the newest entry that the test ignores. It is empty between tests.
  private OptionalLong start = OptionalLong.empty();

  private RecordedChanges(Supplier<? extends @Nullable DataSource> dataSource) {
    this.dataSource = dataSource;
  }

  /**
   * Returns an extension for an audited DataSource. The supplier is first called after the
   * {@code @BeforeEach} methods, so it can return a field that they or Spring have set.
   */
  public static RecordedChanges in(Supplier<? extends @Nullable DataSource> dataSource) {
    return new RecordedChanges(requireNonNull(dataSource, "dataSource"));
  }

  /** Ignores all changes so far, such as those of the test's own set-up. It deletes nothing. */
  public void reset() {
    long newest =
        read(changes -> changes.newestFirst().first().stream().toList()).keySet().stream()
            .max(Long::compare)
            .orElse(Long.MIN_VALUE);
    start = OptionalLong.of(newest);
  }

  /** Returns the changes, oldest first. */
  public List<HistoryEntry> list() {
    if (start.isEmpty()) {
      throw new IllegalStateException(
          "No test is running. Keep RecordedChanges in a field with @RegisterExtension.");
    }
    return read(changes -> changes.after(start.getAsLong()).list()).values().stream()
        .filter(change -> change.entry().operation() != Operation.SNAPSHOT)
        .toList();
  }

  /** Reads the changes for an assertion. AssertJ's {@code assertThat(changes)} calls this. */
  @Override
  public ChangesAssert assertThat() {
    return new ChangesAssert(list());
  }

  @Override
  public void beforeTestExecution(ExtensionContext context) {
    reset();
  }

  @Override
  public void afterEach(ExtensionContext context) {
    start = OptionalLong.empty();
  }

  /** Returns the query's entries by id. */
  private Map<Long, HistoryEntry> read(UncommittedReader.Query query) {
    DataSource audited = dataSource.get();
    if (audited == null) {
      throw new IllegalStateException(
          "The DataSource is null. Set it before the test method begins, as in @BeforeEach.");
    }
    flushOrm();
    try {
      Map<Long, HistoryEntry> byId = new TreeMap<>();
      for (HistoryEntry change : UncommittedReader.read(audited, query)) {
        byId.put(change.entry().id(), change);
      }
      return byId;
    } catch (SQLException e) {
      throw new IllegalStateException("The audit table cannot be read: " + e.getMessage(), e);
    }
  }

  /** The Spring Boot starter, like any user of beforeScopeChange, flushes before a scope opens. */
  private static void flushOrm() {
    AuditContext.tagged("afterimage-test", "flush").open().close();
  }
}
