package io.afterimage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.afterimage.internal.Settings;
import java.io.ByteArrayInputStream;
import java.nio.charset.StandardCharsets;
import java.util.LinkedHashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PropertiesTest {
  private static AuditConfig properties(String lines) {
    Map<String, String> properties = new LinkedHashMap<>(Map.of("server.port", "80"));
    for (String line : lines.split(";", -1)) {
      String[] parts = line.strip().split("=", 2);
      properties.put("afterimage." + parts[0], parts[1]);
    }
    return AuditConfig.fromProperties(properties);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          tables=a, b                                   | tables: [a, b]
          tables[1]=b; tables[0]=a                      | tables: [a, b]
          tables=*; tables.a.mask=x                     | tables: [{a: {mask: x}}, "*"]
          tables=*; tables.a_*.priority=1               | tables: [{a_*: {priority: 1}}, "*"]
          tables=a, b; tables.a.mask=x                  | tables: [{a: {mask: x}}, b]
          tables[0]=a_*; tables[1].*.priority=1         | tables: [a_*, {"*": {priority: 1}}]
          tables.a=true; tables.a.mask=x                | tables: {a: {mask: x}}
          tables[0]=*; tables.a=false; tables.s.b_*=off | tables: {"*": , a: false, s.b_*: false}
          tables=a; accepted-routes.s.a=x y, z          | {tables: a, accepted-routes: {s.a: [x y, z]}}
          tables[0].a.mask=x,y                          | tables: [{a: {mask: [x, y]}}]
          tables.a.mask="x,y",z                         | tables: {a: {mask: ['"x,y"', z]}}
          tables.s.a.skipUnchanged=true; tables.s=      | tables: {s.a: {skip-unchanged: true}, s: }
          tables.a.versionColumn=none                   | tables: {a: {version-column: false}}
          retention=2w; tables.a.retention=forever      | {retention: 14d, tables: {a: {retention: forever}}}
          tables[s.key]=; tables."v1.0"=                | tables: {s.key: , '"v1.0"': }
          tables.a.changetable=; TRAIL.Name=log         | {tables: {a: {change-table: }}, trail: {name: log}}
          tables=a; context.requireTags=x, y            | {tables: a, context: {require-tags: [x, y]}}
          tables=a; subscriptions[x.y].max_retries=2    | {tables: a, subscriptions: {x.y: {max-retries: 2}}}
          """)
  void theyMeanWhatTheYamlDoes(String properties, String yaml) {
    AuditConfig file =
        AuditConfig.fromYaml(new ByteArrayInputStream(yaml.getBytes(StandardCharsets.UTF_8)));

    assertThat(Settings.of(properties(properties))).isEqualTo(Settings.of(file));
  }

  @Test
  void oneSourceCanLeaveOutATableThatAnotherLists() {
    Settings settings =
        Settings.of(properties("tables=a, b; tables.a=false; tables.s.c.mask=x; tables.s.c=false"));

    assertThat(settings.leftOut()).hasToString("[a, s.c]");
  }

  @Test
  void aDestinationKeepsItsDottedPropertiesAndItsPassword() {
    Map<String, Destination> destinations =
        properties(
                "tables=a; subscriptions.k.kafka.servers=h:1; subscriptions.k.kafka.topic=t;"
                    + " subscriptions.k.kafka.properties.linger.ms=5; subscriptions.j.jms.factory=F;"
                    + " subscriptions.j.jms.queue=q; subscriptions.j.jms.password=filled in")
            .destinations();

    assertThat(destinations.get("k").properties()).isEqualTo(Map.of("linger.ms", "5"));
    assertThat(destinations.get("j").required("password")).isEqualTo("filled in");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          tables.a.masks=x                                       | property afterimage.tables.a.masks: unknown key
          tables=a; tables[0]=b                                  | afterimage.tables: it is given in two forms
          tables.a=b; tables.a.mask=x                            | afterimage.tables.a: it is given in two forms
          tables.a.change-table=no; tables.a.change-table.name=x | given twice
          tables=*; tables.a.skip-unchaged=false                 | Did you mean "skip-unchanged"?
          tables.a=false                                         | To audit all that are not left out, add "*".
          tables.a.mask=x; tables.a.Mask=y                       | given twice
          tables.a=; tables[a]=                                  | given twice
          tables.a.mask=                                         | is missing a value
          tables..a=                                             | cannot read the name
          """)
  void whatIsAmbiguousIsAMistake(String properties, String message) {
    assertThatThrownBy(() -> properties(properties))
        .isInstanceOf(AuditConfigException.class)
        .hasMessageContaining(message);
  }
}
