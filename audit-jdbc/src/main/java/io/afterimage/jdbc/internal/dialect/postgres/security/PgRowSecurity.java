package io.afterimage.jdbc.internal.dialect.postgres.security;

import io.afterimage.jdbc.internal.catalog.Relation;
import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.catalog.TrailNames;
import io.afterimage.jdbc.internal.dialect.postgres.driver.SystemQuery;
import io.afterimage.jdbc.internal.dialect.postgres.metadata.PgInstalledTriggers;
import io.afterimage.jdbc.internal.dialect.postgres.recording.HelperFunction;
import io.afterimage.jdbc.internal.dialect.postgres.sql.PgText;
import io.afterimage.jdbc.internal.scan.ChangeKind;
import io.afterimage.jdbc.internal.scan.Sql;
import io.afterimage.jdbc.internal.spi.optional.RowSecurity;
import io.afterimage.jdbc.internal.sql.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * Puts row-level security policies on the trail, so that entries do not reveal rows that an audited
 * table hides. That happens only once an audited table has row-level security: policies cost time,
 * and {@code pg_dump} fails on a table whose policies apply to its user.
 *
 * <p>A role is allowed to read all entries by a policy {@code USING (true)} on the audit table.
 * Unlike a privilege, a policy never comes from default privileges or {@code GRANT ALL}.
 */
public final class PgRowSecurity implements RowSecurity {
  // A policy USING (true) shows every row, unless a restrictive one applies as well.
  private static final String HIDES_ROWS =
      """
      SELECT row_security_active(id)
        AND NOT EXISTS (SELECT FROM pg_policy WHERE polrelid = id AND polname = 'afterimage' AND ?)
        AND (SELECT bool_and(polpermissive) AND bool_or(pg_get_expr(polqual, polrelid) = 'true')
          FROM pg_policy WHERE polrelid = id AND polcmd IN ('*', 'r') AND EXISTS (
            SELECT FROM unnest(polroles) r WHERE CASE WHEN r = 0 THEN true ELSE pg_has_role(r, 'USAGE') END)) IS NOT TRUE
      FROM (SELECT ?::regclass::oid) t (id)""";

  private final TrailNames names;

  public PgRowSecurity(TrailNames names) {
    this.names = names;
  }

  private String call(SecurityFunction function, String arguments) {
    return names.sql(function.suffix()) + "(" + arguments + ")";
  }

  /**
   * The statements that create or replace the {@link SecurityFunction}s, and grant or revoke them.
   */
  public List<String> definitions() {
    Map<String, String> values = new HashMap<>();
    values.put("schema", PgText.literal(names.schema()));
    values.put("trail_name", PgText.literal(names.trail()));
    values.put("trail", names.sql());
    values.put("trail_literal", PgText.literal(names.sql()));
    values.put("queue_literal", PgText.literal(names.sql(TrailNames.QUEUE)));
    values.put("shapes", names.sql(TrailNames.SHAPE));
    values.put("feeds", names.sql(TrailNames.FEED));
    values.put("owner_setting", PgText.settingName(names, "owner"));
    values.put("tx_setting", PgText.settingName(names, "tx"));
    values.put(
        "capture_trigger",
        PgText.literal(new PgInstalledTriggers(names).triggerName(ChangeKind.INSERT)));
    values.put("walk_literal", PgText.literal(names.sql(HelperFunction.WALK.suffix())));
    for (SecurityFunction function : SecurityFunction.values()) {
      values.put(function.suffix(), names.sql(function.suffix()));
      values.put(function.suffix() + "_literal", PgText.literal(names.sql(function.suffix())));
    }
    List<String> statements = new ArrayList<>();
    for (SecurityFunction function : SecurityFunction.values()) {
      String name = names.sql(function.suffix());
      String creation =
          "CREATE OR REPLACE FUNCTION " + name + Sql.fill(function.definition, values);
      statements.add(
          function == SecurityFunction.SECURED
              ? doBlock(
                  "IF to_regproc(%s) IS NULL THEN %s; END IF"
                      .formatted(PgText.literal(name), creation))
              : creation);
      statements.add(
          (function == SecurityFunction.APPLY_PROTECTION
                  ? "REVOKE ALL ON FUNCTION %s FROM PUBLIC"
                  : "GRANT EXECUTE ON FUNCTION %s TO PUBLIC")
              .formatted(name));
    }
    return statements;
  }

  private static String doBlock(String statement) {
    return "DO " + PgText.dollarQuoted("BEGIN " + statement + "; END");
  }

  /**
   * The statement that lets a role read every row of a table. Both names must already be quoted.
   */
  public String readerPolicy(String table, String role) {
    // A long role name is hashed. Truncated, the policy names of two roles could be equal.
    return "DO "
        + PgText.dollarQuoted(
            """
            DECLARE reader text := (pg_catalog.parse_ident(%1$s))[1];
              policy name := 'reader_' || CASE WHEN pg_catalog.octet_length(reader) > 56 THEN pg_catalog.md5(reader) ELSE reader END; BEGIN
            IF NOT EXISTS (SELECT FROM pg_policy WHERE polrelid = %2$s::regclass AND polname = policy) THEN
              EXECUTE pg_catalog.format('CREATE POLICY %%I ON %%s FOR SELECT TO %%s USING (true)', policy, %2$s, %1$s);
            END IF; END"""
                .formatted(PgText.literal(role), PgText.literal(table)));
  }

  @Override
  public boolean isSecured(Connection connection, Relation table) throws SQLException {
    return SystemQuery.test(
        connection,
        "SELECT EXISTS (SELECT FROM pg_class WHERE oid = ?::oid AND relrowsecurity)",
        table.id());
  }

  @Override
  public boolean hidesRows(Connection connection, Relation table) throws SQLException {
    return hidesRows(connection, table, false);
  }

  /**
   * Whether a policy may hide rows from the user. The library's own policy on a change table does
   * not count, since it shows all rows to those who may read the entries.
   */
  public static boolean hidesRows(Connection connection, Relation table, boolean isChangeTable)
      throws SQLException {
    return SystemQuery.test(connection, HIDES_ROWS, isChangeTable, table.sql());
  }

  @Override
  public boolean isProtectionDue(Connection connection) throws SQLException {
    return SystemQuery.test(connection, protectionDueQuery());
  }

  // The function locks several of the library's tables, and a migration may lock them in another
  // order.
  @Override
  public boolean mayProtectionBeDue(Connection connection) throws SQLException {
    try {
      return SystemQuery.testWithoutWaiting(connection, protectionDueQuery());
    } catch (SQLException e) {
      if (!String.valueOf(e.getSQLState()).matches("55P03|40P01")) {
        throw e;
      }
      return true;
    }
  }

  private String protectionDueQuery() {
    return "SELECT EXISTS (SELECT FROM " + call(SecurityFunction.PROTECTION_DUE, "") + ")";
  }

  @Override
  public List<String> protection(boolean asOwner) {
    return List.of(
        doBlock(
            "PERFORM "
                + call(
                    asOwner ? SecurityFunction.APPLY_PROTECTION : SecurityFunction.PROTECT, "")));
  }

  /**
   * Whether the audit table's policies apply to the user. This works for a trail of format 1 too.
   */
  public boolean restricts(Connection connection) throws SQLException {
    return SystemQuery.test(
        connection, "SELECT row_security_active(to_regclass(?)::oid)", names.sql());
  }

  @Override
  public void requireReader(Connection connection, @Nullable TableId table) throws SQLException {
    if (!restricts(connection)) {
      return;
    }
    String seesTable =
        "SELECT " + call(SecurityFunction.READS, "?, ?, " + call(SecurityFunction.SECURED, ""));
    if (table == null || !SystemQuery.test(connection, seesTable, table.schema(), table.name())) {
      SystemQuery.run(connection, "SELECT " + call(SecurityFunction.READS_ALL, "true"));
    }
  }

  @Override
  public void revealToOwner(Connection connection) throws SQLException {
    Jdbc.execute(connection, "SELECT " + revealToOwnerSql());
  }

  /** An expression with the effect of {@link #revealToOwner}. */
  public String revealToOwnerSql() {
    return "pg_catalog.set_config(" + PgText.settingName(names, "owner") + ", 'on', true)";
  }

  @Override
  public OptionalLong lastId(Connection connection) throws SQLException {
    String query =
        "SELECT pg_catalog.pg_sequence_last_value(%s::pg_catalog.regclass)"
            .formatted(PgText.literal(names.sql(TrailNames.ID_SEQUENCE)));
    return OptionalLong.of(Jdbc.listUnprepared(connection, query, row -> row.getLong(1)).get(0));
  }
}
