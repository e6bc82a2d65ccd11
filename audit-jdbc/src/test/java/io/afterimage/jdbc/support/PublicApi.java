package io.afterimage.jdbc.support;

import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import java.io.IOException;
import java.lang.reflect.Constructor;
import java.lang.reflect.Executable;
import java.lang.reflect.Member;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Type;
import java.lang.reflect.TypeVariable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Compares a module's public signatures with the list in its test resources. */
public final class PublicApi {
  private static final Path PROMISED = Path.of("src/test/resources/public-api.txt");
  private static final Path FOUND = Path.of("target/public-api.txt");
  private static final int SHOWN_MODIFIERS =
      Modifier.PROTECTED | Modifier.STATIC | Modifier.ABSTRACT | Modifier.FINAL;

  private PublicApi() {}

  /** Classes that are internal or not public are ignored. */
  public static void assertMatchesList(JavaClasses classes) throws IOException {
    List<String> found =
        classes.stream()
            .filter(type -> !type.getPackageName().contains(".internal"))
            .<Class<?>>map(JavaClass::reflect)
            .filter(PublicApi::isVisible)
            .sorted(Comparator.comparing(Class::getName))
            .flatMap(PublicApi::lines)
            .toList();
    Files.writeString(FOUND, String.join("\n", found) + "\n");
    List<String> promised = Files.readAllLines(PROMISED);

    assertThat(Stream.concat(missing("- ", promised, found), missing("+ ", found, promised)))
        .as(
            "Changes to the public API. If they are meant, copy %s to %s in this module",
            FOUND, PROMISED)
        .isEmpty();
  }

  private static Stream<String> missing(String mark, List<String> lines, List<String> others) {
    return lines.stream().filter(line -> !others.contains(line)).map(line -> mark + line);
  }

  private static Stream<String> lines(Class<?> type) {
    Stream<String> fields =
        Stream.of(type.getDeclaredFields())
            .filter(PublicApi::isVisible)
            .map(
                field ->
                    field.getName()
                        + ": "
                        + modifiers(field.getModifiers())
                        + name(field.getGenericType()));
    Stream<String> code =
        Stream.<Executable>concat(
                Stream.of(type.getDeclaredConstructors()), Stream.of(type.getDeclaredMethods()))
            .filter(member -> isVisible(member) && !isImplied(member))
            .map(PublicApi::signature);
    return Stream.concat(
        Stream.of(name(type) + ": " + declaration(type)),
        Stream.concat(fields, code).sorted().map(member -> name(type) + "#" + member));
  }

  private static String declaration(Class<?> type) {
    String kind =
        type.isEnum()
            ? "enum"
            : type.isRecord()
                ? "record"
                : type.isInterface() ? "interface" : modifiers(type.getModifiers()) + "class";
    Stream<Type> parents =
        Stream.concat(
            Stream.ofNullable(type.isEnum() || type.isRecord() ? null : type.getGenericSuperclass())
                .filter(parent -> parent != Object.class),
            Stream.of(type.getGenericInterfaces()));
    return (type.isSealed() ? "sealed " : "")
        + kind
        + variables(type.getTypeParameters())
        + list(" extends ", parents);
  }

  private static String signature(Executable member) {
    String result =
        member instanceof Method method
            ? ": " + modifiers(method.getModifiers()) + name(method.getGenericReturnType())
            : "";
    String parameters = list("", Stream.of(member.getGenericParameterTypes()));
    return (member instanceof Constructor ? "new" : member.getName())
        + variables(member.getTypeParameters())
        + "("
        + (member.isVarArgs() ? parameters.replaceFirst("\\[]$", "...") : parameters)
        + ")"
        + result
        + list(" throws ", Stream.of(member.getGenericExceptionTypes()));
  }

  private static String variables(TypeVariable<?>[] variables) {
    return Stream.of(variables)
        .map(
            each ->
                each.getName()
                    + list(
                        " extends ",
                        Stream.of(each.getBounds()).filter(bound -> bound != Object.class)))
        .collect(
            () -> new StringJoiner(", ", "<", ">").setEmptyValue(""),
            StringJoiner::add,
            StringJoiner::merge)
        .toString();
  }

  private static String list(String before, Stream<Type> types) {
    String names = types.map(PublicApi::name).collect(Collectors.joining(", "));
    return names.isEmpty() ? "" : before + names;
  }

  private static String name(Type type) {
    return type.getTypeName()
        .replaceAll("\\b(io\\.afterimage|java\\.lang|java\\.util)\\.(?=[A-Z]|jdbc|test)", "");
  }

  private static String modifiers(int all) {
    return (Modifier.toString(all & SHOWN_MODIFIERS) + " ").stripLeading();
  }

  /** Whether every class, or every enum, has it anyway. */
  private static boolean isImplied(Executable member) {
    return member.getName().matches("equals|hashCode|toString")
        || (member.getDeclaringClass().isEnum() && member.getName().matches("values|valueOf"));
  }

  private static boolean isVisible(Class<?> type) {
    return type == null || (isOpen(type.getModifiers()) && isVisible(type.getEnclosingClass()));
  }

  private static boolean isVisible(Member member) {
    return isOpen(member.getModifiers()) && !member.isSynthetic();
  }

  private static boolean isOpen(int modifiers) {
    return Modifier.isPublic(modifiers) || Modifier.isProtected(modifiers);
  }
}
