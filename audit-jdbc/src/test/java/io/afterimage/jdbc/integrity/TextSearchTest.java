package io.afterimage.jdbc.integrity;

import static org.assertj.core.api.Assertions.assertThat;

import io.afterimage.jdbc.support.Json;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;

class TextSearchTest {
  private static final String ADDRESS = "ann@example.org";

  private static TextSearch.Found find(String wanted, String text) {
    return new TextSearch(Map.of("it", wanted)).in(text, Set.of("it"));
  }

  private static void assertBecomes(String wanted, String text, String expected) {
    assertThat(find(wanted, text).replaced(match -> "X")).as(text).isEqualTo(expected);
  }

  private static void assertNearMatches(String wanted, String... texts) {
    for (String text : texts) {
      assertThat(find(wanted, text).any()).as(text).isFalse();
      assertThat(find(wanted, text).nearMatch).as(text).isTrue();
    }
  }

  @Test
  void findsATextAsPeopleWriteIt() {
    assertBecomes(ADDRESS, "Write to Ann@Example.ORG.", "Write to X.");
    assertBecomes(ADDRESS, "<mailto:ann@example.org>, 'ann@example.org'", "<mailto:X>, 'X'");
    assertBecomes(ADDRESS, "请联系ann@example.org谢谢", "请联系X谢谢");
    assertBecomes(ADDRESS, "ａｎｎ＠example.org ann@exam\u00adple.org", "X X");
    assertBecomes("Ann Smith", "for ANN\u00a0 SMITH's dog, ann\r\nsmith", "for X's dog, X");
    assertBecomes("José", "JOSE\u0301 and josé", "X and X");
    assertBecomes("Việt", "Vie\u0302\u0323t", "X");
    assertBecomes("Strauß", "STRAUSS", "X");
    assertBecomes("ipek", "İPEK, IPEK", "X, X");
    assertBecomes("Νίκος", "ΝΊΚΟΣ", "X");
    assertBecomes("O'Brien", "O’Brien", "X");
    assertBecomes("+49 170 1234", "tel.+49 170 1234", "tel.X");
    assertBecomes("nancy", "CORP\\nancy", "CORP\\X");
    assertBecomes("田中", "田中さん", "Xさん");
    assertThat(find(ADDRESS, "ANN@example.org   ").whole).isTrue();
    assertThat(find(ADDRESS, "to ann@example.org").whole).isFalse();
  }

  @Test
  void decodesEscapesAndKeepsTheRestAsItWas() {
    assertBecomes(
        ADDRESS,
        "{\"to\": \"a\\nann\\u0040example.org\\n\\u00e9\"}",
        "{\"to\": \"a\\nX\\n\\u00e9\"}");
    assertBecomes(
        ADDRESS,
        "<a b=\"ann&#64;example.org\">ann&#x40;example.org&amp;</a>",
        "<a b=\"X\">X&amp;</a>");
    assertBecomes(ADDRESS, "https://shop/?to=ann%40example.org&x=1", "https://shop/?to=X&x=1");
    assertBecomes(
        ADDRESS,
        "(1,\"{\"\"a\"\": \"\"\\\\nann\\\\u0040example.org\"\"}\")",
        "(1,\"{\"\"a\"\": \"\"\\\\nX\"\"}\")");
    assertBecomes("Zoë 😀", "[\"Zo\\u00eb \\ud83d\\ude00\", \"Zo%C3%AB 😀\"]", "[\"X\", \"X\"]");
    assertBecomes("CORP\\ann", "[\"CORP\\\\ann\"]", "[\"X\"]");
    assertBecomes(
        "1701234", "{\"a\\\"\": 1701234, \"b\": \"1701234\"}", "{\"a\\\"\": \"X\", \"b\": \"X\"}");
    assertBecomes("nancy", "[\"\\nancy\"]", "[\"\\nancy\"]");
    assertBecomes("a\",\"b", "[\"a\",\"b\"]", "[\"X\"]");
    assertBecomes("5", "[-5]", null);
  }

  @Test
  void leavesALongerWordOrAddress() {
    assertNearMatches(
        ADDRESS,
        "joann@example.org",
        "jo.ann@example.org",
        "jo+ann@example.org",
        "jo_ann@example.org",
        "ann@example.org.uk",
        "ann@example.org-mail.net",
        "ann@example.organic");
    assertNearMatches(
        "Ann", "Annual", "Mary-Ann", "ann@example.org", "[\"Ann\\u00e9e\"]", "Ann&#233;e");
    assertNearMatches("Jose", "José", "Jose\u0301");
    assertNearMatches("10.1.2.3", "10.1.2.34", "110.1.2.3");
    assertBecomes(ADDRESS, "joann@example.org, ann@example.org", "joann@example.org, X");
  }

  @Test
  void jsonStaysValidAndLosesOnlyTheText() {
    String[] pieces = {
      "\\", "\"", "\n", "é", "😀", "&", "%", "u", " ", "\u0301", "\u200b", "n", "/"
    };
    Random random = new Random(16);
    for (int i = 0; i < 2000; i++) {
      StringBuilder around = new StringBuilder();
      random.ints(random.nextInt(6), 0, pieces.length).forEach(at -> around.append(pieces[at]));
      String json = io.afterimage.internal.Json.quote(around + " Ann@example.org " + around);
      String replaced = find(ADDRESS, json.replace("@", "\\u0040")).replaced(match -> "X");

      assertThat(Json.parse(replaced).asText()).isEqualTo(around + " X " + around);
    }
  }
}
