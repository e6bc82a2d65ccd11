package io.afterimage.jdbc.internal.scan;

import static io.afterimage.jdbc.internal.scan.Scans.command;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A write with a clause that is not known is found, but never taken for one that is. */
class KnownFormsTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "insert into t values (1) on conflict (id) do select returning *",
        "insert into t select * from s on conflict (id) do select for update returning *",
        "insert into t values (1) on conflict do delete",
        "insert into t select * from s on conflict (id) replace",
        "insert into t values (1) on conflict (id) do nothing else update set a = 1",
        "insert into t values (1) on conflict (id) do update by name",
        "insert into t values (1) on conflict (id) do update set a = 1 where b log errors",
        "insert into t by name select 1 as id",
        "insert into t values (1) log errors into e",
        "insert into t default values twice",
        "update t for portion of valid from 1 to 2 set a = 1",
        "update t set a = 1 skip locked",
        "update t set a = 1 where id = ? for portion of valid",
        "update t set a = 1 from s where s.id = t.id with check option",
        "update t set a = 1 from s x without triggers at all costs now",
        "update t set a = 1 returning id into x",
        "delete from t where a is null cascade",
        "delete from t where a = 1 limit 1 nowait",
        "merge into t using s on a = b when matched then do select",
        "merge into t using s on a = b when matched twice then delete",
        "merge into t using s on a = b when matched then delete cascade",
        "merge into t using s on a = b when matched then update set a = 1 delete where b",
        "merge into t using s on a = b when not matched then insert by name",
        "truncate t where a = 1",
        "upsert into t values (1)",
        "with s as (select 1) upsert into public.t select * from s"
      })
  void anUnknownClauseOrVerb(String sql) {
    assertUnknown(command(sql, Scans.POSTGRES));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "insert into t values (1) fresh on duplicate key update a = fresh.a",
        "insert into t values (1) on duplicate key ignore",
        "replace into t set a = 1 keeping b",
        "update t set a = 1 returning old_value(a)",
        "delete from t where a = 1 before system_time now()"
      })
  void anUnknownClauseOnMariaDb(String sql) {
    assertUnknown(command(sql, Scans.MARIADB));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "update t set a = b::double precision, c = d::timestamp(3) with time zone at time zone 'UTC'",
        "update t set a = a & 0x1F | 0o17 | 0b1_0, b = 1L where c = 0XFFFF_FFFF",
        "update t set a = interval '1' day to second, b = next value for s, c = x collate \"C\"",
        "update t set a = case when b isnull then 1 else c end where a operator(pg_catalog.=) b",
        "update t set a = 1 where a is not distinct from b and c not similar to d escape '#'",
        "update t set a = 1 where current of c returning with (old as o) o.a was, a as now",
        "delete from t using s x left join lateral unnest(y) with ordinality u (v, n) on true",
        "insert into t (values) overriding system value values (1), (default) on conflict do nothing",
        "insert into t select distinct on (a) a from s join u on conflict where b",
        "insert into t (select 1) union select 2 on conflict on constraint k do update set a = 1",
        "insert into t table s on conflict (a) where b do update set a = 1 where c returning *",
        "merge into t using s on a = b when not matched by source and c then delete"
            + " when not matched then insert default values when matched then do nothing"
      })
  void aKnownForm(String sql) {
    assertThat(command(sql, Scans.POSTGRES).writes()).hasSize(1);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "update t force index (k) set a = b + interval '1 2' day_hour where match a against ('x')",
        "update t set a = _utf8mb4 x'c3a4', b = _binary 0xAB where binary a sounds like b div 2",
        "insert into t partition (p) set a = 1 on duplicate key update a = values(a) returning a b",
        "delete from t order by a desc limit 1"
      })
  void aKnownFormOnMariaDb(String sql) {
    assertThat(command(sql, Scans.MARIADB).writes()).hasSize(1);
  }

  private static void assertUnknown(Command command) {
    assertThat(command.kind()).isNotEqualTo(Command.Kind.TRUNCATE);
    assertThat(command.writes()).isEmpty();
    assertThat(command.otherWrites()).extracting(it -> it.table().last().key()).contains("T");
  }
}
