package io.afterimage.jdbc.internal.scan;

import static io.afterimage.jdbc.evidence.Seeds.pick;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Statements that change the table {@code book}, and ways to disguise them. Spaces part tokens. */
final class Corpus {
  static final List<String> COMMON =
      List.of(
          "insert into book values ( 9 , 'x' )",
          "insert into public . book ( id , title ) select 9 , $$it's$$",
          "update book set title = 'it''s' where id = 1",
          "update book as b set ( id , title ) = ( 9 , '\\' ) where b . id = 1",
          "delete from book where id in ( select 1 )",
          "select '--' ; delete from book ; select '/*'",
          "merge into book b using ( select 1 i ) s on b . id = s . i when matched then delete",
          "truncate table book",
          "explain analyze delete from book",
          "delete from {oj book }",
          "update {oj book } set title = 'y'");

  static final List<String> POSTGRES =
      List.of(
          "insert into book values ( 1 , 'x' ) on conflict ( id ) do update set title = E'\\''",
          "update only ( book ) set title = $a$ $$ $a$ from other returning *",
          "delete from book * using other",
          "delete from U&\"b\\006fok\"",
          "with d as ( delete from book returning id ) select * from d",
          "with recursive r ( n ) as ( select 1 ) update book set title = 'r' from r",
          "create temp table made as with d as ( delete from book returning id ) table d",
          "truncate other , only book restart identity cascade",
          "truncate other , truncate , book",
          "explain ( \"analyze\" ) delete from book",
          "do $x$ begin if true then delete from book ; end if ; end $x$",
          "do 'begin execute ''delete from book'' ; end'",
          "do E'begin delete\\ffrom b\\x6f\\157k ; end'",
          "do 'begin delete from bo'\n'ok ; end'",
          "select E'a'\n'\\'' ; delete from book ; select ''");

  static final List<String> H2 =
      List.of(
          "merge into book key ( id ) values ( 1 , 'x' )",
          "select * from old table ( delete from book )",
          "select * from final table ( update book set title = 'f' )",
          "set @n = ( select count ( * ) from old table ( delete from book ) )",
          "comment on table other is ( select max ( title ) from old table ( delete from book ) )",
          "delete book",
          "delete from {params book }",
          "delete from `BOOK` // '",
          "{ delete } from { book }",
          "execute immediate 'delete from book'",
          "select 1 a\u0001$$ ; delete from book ; select 1 b\u0001$$");

  /** MariaDB takes few of the {@link #COMMON} ones. */
  static final List<String> MARIADB =
      List.of(
          "insert low_priority ignore book set id = 9",
          "insert into book select 1 , 'x' from other on duplicate key update title = \"it\\\"s\"",
          "replace book value ( 1 , 'it\\'s' )",
          "update other o join book b on b . id = o . n set title = 'j' , o . n = 1",
          "update ignore ( other , ( book as 1b ) ) set 1b . title = \\N where @set is null",
          "update . book set title = 'd' order by id limit 1",
          "update { oj other left join book on true } set title = 'o'",
          "delete quick from book where id = 1--1",
          "delete b . * , o from other o straight_join book b use index for join ( primary )",
          "delete from b using book b , other",
          "select '#' ; /*!40000 delete */ from /*M!100100 book */ ; select '/*'",
          "select 1 /*!50700 ' */ ; delete from book ; select 1 /*!999999 /* */ ' */",
          "select 1 /* /* */ ; delete from book ; select 1 # */",
          "analyze delete from book",
          "truncate book",
          "begin not atomic if true then delete from book ; end if ; end",
          "for i in 1..1 do update book set title = i ; end for",
          "create or replace procedure p ( ) begin select 1 ; end ; delete from book",
          "create or replace procedure p ( ) select 1 begin ; delete from book ; select 1 end",
          "execute immediate 'delete from book'",
          "prepare s from \"delete from book\" ; execute s");

  static final List<String> GAPS =
      List.of(
          "",
          "\n",
          "\r",
          "\t",
          "\f",
          "\r\n",
          "\u000b",
          "\u00a0",
          "\u2003",
          "\u2028",
          "\u0085",
          "\u001f",
          "\u0001",
          "\u200b",
          "\ufeff",
          "/**/",
          "/* ' */",
          "/* /* \" */ $$ */",
          "/*/ */",
          "/* -- */",
          "-- '\n",
          "-- /*\r",
          "--\u2028'\n",
          "// '\n",
          "# '\r'\n",
          "/*!*/",
          "/*!99999 ' */",
          " { ",
          " } ");

  static final List<String> FRAGMENTS =
      List.of(
          "'",
          "\"",
          "`",
          "$$",
          "$a$",
          "$1",
          "?",
          "??",
          "?1",
          "(",
          ")",
          "[",
          "]",
          "{",
          "}",
          ";",
          ",",
          ".",
          "..",
          "=",
          "*",
          "\\",
          "/*",
          "*/",
          "--",
          "E'",
          "U&\"",
          "U&\"\\+11\"",
          "uescape",
          "''",
          "1e",
          "1.",
          "\ud800",
          "only",
          "top",
          "top 1",
          "as",
          "with",
          "set",
          "from",
          "where",
          "when",
          "matched",
          "then",
          "use index",
          "returning",
          "execute",
          "begin atomic");

  private Corpus() {}

  /** Changes the spelling in a few places. Often the statement still means the same. */
  static String mutate(String statement, Random random) {
    List<String> tokens = new ArrayList<>(List.of(statement.split(" ")));
    List<String> gaps = new ArrayList<>(Collections.nCopies(tokens.size(), " "));
    for (int left = 1 + random.nextInt(4); left > 0; left--) {
      int at = random.nextInt(tokens.size());
      String token = tokens.get(at);
      switch (random.nextInt(10)) {
        case 0, 1 -> tokens.set(at, mixCase(token, random));
        case 2 ->
            tokens.set(
                at,
                pick(random, List.of("\"%s\"", "U&\"%s\"", "`%s`", "(%s)", "{oj %s}"))
                    .formatted(random.nextBoolean() ? token : token.toUpperCase(Locale.ROOT)));
        case 3 ->
            tokens.set(
                at, pick(random, List.of("", token.replace('i', 'ı'), token.replace('s', 'ſ'))));
        case 4 -> gaps.set(at, " " + pick(random, FRAGMENTS) + " ");
        default -> gaps.set(at, pick(random, GAPS));
      }
    }
    return IntStream.range(0, tokens.size())
        .mapToObj(i -> gaps.get(i) + tokens.get(i))
        .collect(Collectors.joining());
  }

  private static String mixCase(String token, Random random) {
    StringBuilder mixed = new StringBuilder();
    token
        .chars()
        .forEach(c -> mixed.append((char) (random.nextBoolean() ? Character.toUpperCase(c) : c)));
    return mixed.toString();
  }
}
