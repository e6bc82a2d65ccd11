package io.afterimage;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatNoException;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import com.networknt.schema.Error;
import com.networknt.schema.Schema;
import com.networknt.schema.SchemaLocation;
import com.networknt.schema.SchemaRegistry;
import com.networknt.schema.SpecificationVersion;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** The published JSON Schema of audit.yml says what the loader does. */
class ConfigSchemaTest {
  private static final SchemaRegistry REGISTRY =
      SchemaRegistry.withDefaultDialect(SpecificationVersion.DRAFT_2020_12);
  private static final YAMLMapper YAML = new YAMLMapper();
  private static final Pattern YAML_BLOCK = Pattern.compile("(?ms)^```yaml\\R(.*?)^```");

  private static JsonNode definition;
  private static Schema schema;

  @BeforeAll
  static void readSchema() throws IOException {
    definition = new ObjectMapper().readTree(resource("schema/audit.schema.json"));
    schema = REGISTRY.getSchema(definition);
  }

  @Test
  void isAValidSchema() {
    Schema metaSchema = REGISTRY.getSchema(SchemaLocation.of(definition.get("$schema").asText()));

    assertThat(metaSchema.validate(definition)).isEmpty();
  }

  @Test
  void hasTheLoadersKeysAtEachLevel() {
    assertThat(placesWith("properties"))
        .isNotEmpty()
        .allSatisfy(
            place ->
                assertThat(place.schema().get("properties").fieldNames())
                    .toIterable()
                    .as(place.file())
                    .containsExactlyInAnyOrderElementsOf(validHere(place.with("{unknown: 1}"))));
  }

  @Test
  void describesEachKey() {
    assertThat(placesWith("properties"))
        .flatMap(place -> place.schema().get("properties").properties())
        .isNotEmpty()
        .allSatisfy(key -> assertThat(key.getValue().path("description").asText()).endsWith("."));
  }

  @Test
  void hasTheLoadersChoices() {
    assertThat(placesWith("enum"))
        .isNotEmpty()
        .allSatisfy(
            place ->
                assertThat(place.schema().get("enum"))
                    .as(place.file())
                    .map(JsonNode::asText)
                    .containsExactlyInAnyOrderElementsOf(validHere(place.with("unknown"))));
  }

  @Test
  void takesEachChoiceInCapitals() {
    // An editor completes from the enum. The pattern after it stands for the other spellings.
    assertThat(placesWith("anyOf"))
        .map(place -> place.schema().get("anyOf"))
        .filteredOn(forms -> forms.get(0).has("enum"))
        .isNotEmpty()
        .allSatisfy(
            forms ->
                assertThat(forms.get(0).get("enum"))
                    .map(choice -> choice.asText().toUpperCase(Locale.ROOT))
                    .allMatch(choice -> choice.matches(forms.get(1).get("pattern").asText())));
  }

  static Stream<String> valid() throws IOException {
    return Stream.concat(corpus("valid"), Stream.of(resource("/every-option.yml")));
  }

  @ParameterizedTest
  @MethodSource("valid")
  void bothAccept(String yaml) throws IOException {
    assertThatNoException().isThrownBy(() -> load(yaml));
    assertThat(findings(yaml)).isEmpty();
  }

  static Stream<String> invalid() throws IOException {
    return corpus("invalid");
  }

  @ParameterizedTest
  @MethodSource("invalid")
  void bothRefuse(String yaml) throws IOException {
    assertThatExceptionOfType(AuditConfigException.class).isThrownBy(() -> load(yaml));
    assertThat(findings(yaml)).isNotEmpty();
  }

  static Stream<Arguments> examples() throws IOException {
    List<Path> pages = new ArrayList<>(List.of(Path.of("../README.md")));
    try (Stream<Path> docs = Files.list(Path.of("../docs"))) {
      docs.filter(page -> page.toString().endsWith(".md")).sorted().forEach(pages::add);
    }
    List<Arguments> examples = new ArrayList<>();
    for (Path page : pages) {
      for (var block : YAML_BLOCK.matcher(Files.readString(page)).results().toList()) {
        ObjectNode file = wholeFile(block.group(1));
        if (!file.isEmpty()) {
          examples.add(arguments(page.getFileName(), file));
        }
      }
    }
    return examples.stream();
  }

  @ParameterizedTest(name = "{0} [{index}]")
  @MethodSource("examples")
  void bothAcceptTheManualsExamples(Path page, ObjectNode file) throws IOException {
    if (!file.has("tables")) {
      file.put("tables", "book");
    }
    bothAccept(YAML.writeValueAsString(file));
  }

  /** Returns what an example says of audit.yml, which for Spring's application.yml is nothing. */
  private static ObjectNode wholeFile(String example) throws IOException {
    ObjectNode file = (ObjectNode) YAML.readTree(example);
    return Stream.of("afterimage", "spring", "management").anyMatch(file::has)
        ? file.removeAll()
        : file;
  }

  /** A part of the schema, and a file with %s where a value of that part stands. */
  private record Place(String file, JsonNode schema) {
    String with(String value) {
      return file.formatted(value);
    }

    Stream<Place> andAllBelow() {
      List<Place> below = new ArrayList<>();
      if (schema.has("$ref")) {
        below.add(new Place(file, definition.requiredAt(schema.get("$ref").asText().substring(1))));
      }
      schema.path("anyOf").forEach(form -> below.add(new Place(file, form)));
      for (var key : schema.path("properties").properties()) {
        below.add(new Place(with("{" + key.getKey() + ": %s}"), key.getValue()));
      }
      if (schema.path("additionalProperties").isObject()) {
        below.add(new Place(with("{own: %s}"), schema.get("additionalProperties")));
      }
      if (schema.has("items")) {
        below.add(new Place(with("[%s]"), schema.get("items")));
      }
      return Stream.concat(Stream.of(this), below.stream().flatMap(Place::andAllBelow));
    }
  }

  private static List<Place> placesWith(String keyword) {
    return new Place("%s", definition)
        .andAllBelow()
        .filter(place -> place.schema().has(keyword))
        .toList();
  }

  private static List<String> validHere(String yaml) {
    AuditConfigException refusal =
        catchThrowableOfType(AuditConfigException.class, () -> load(yaml));
    assertThat(refusal).as(yaml).hasMessageContaining("Valid here: ");
    return List.of(refusal.getMessage().replaceFirst(".*Valid here: (.*)\\.", "$1").split(", "));
  }

  /** Each line is a value for the %s of the heading above it. */
  private static Stream<String> corpus(String name) throws IOException {
    List<String> files = new ArrayList<>();
    String heading = "";
    for (String line : resource("/" + name + "-configurations.txt").lines().toList()) {
      if (line.startsWith("  ")) {
        files.add(heading.formatted(line.strip()));
      } else {
        heading = line;
      }
    }
    return files.stream();
  }

  private static void load(String yaml) {
    AuditConfig.fromYaml(new ByteArrayInputStream(yaml.getBytes(UTF_8)));
  }

  private static List<Error> findings(String yaml) throws IOException {
    return schema.validate(YAML.readTree(yaml));
  }

  private static String resource(String name) throws IOException {
    try (InputStream in = AuditConfig.class.getResourceAsStream(name)) {
      return new String(in.readAllBytes(), UTF_8);
    }
  }
}
