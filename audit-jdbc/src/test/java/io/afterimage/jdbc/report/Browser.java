package io.afterimage.jdbc.report;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.afterimage.jdbc.support.Json;
import java.io.File;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.WebSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Headless Chromium, driven through its DevTools protocol on the loopback interface. */
final class Browser implements AutoCloseable {
  private static final int PATIENCE_SECONDS = 60;

  private final Process process;
  private final BlockingQueue<JsonNode> inbox = new LinkedBlockingQueue<>();
  private final List<JsonNode> events = new ArrayList<>();
  private @Nullable WebSocket socket;
  private @Nullable String session;
  private int calls;

  private Browser(Process process) {
    this.process = process;
  }

  /** Skips the test if there is no Chromium, except in CI. */
  static Browser start(Path profile) throws Exception {
    Optional<Path> program =
        Stream.of(System.getenv("PATH").split(File.pathSeparator))
            .flatMap(
                each -> Stream.of(Path.of(each, "chromium"), Path.of(each, "chromium-browser")))
            .filter(Files::isExecutable)
            .findFirst();
    assumeTrue(program.isPresent() || System.getenv("CI") != null, "Chromium is not on the PATH");
    assertThat(program).as("chromium on the PATH").isPresent();
    List<String> command =
        new ArrayList<>(
            List.of(
                program.get().toString(),
                "--headless",
                "--disable-gpu",
                "--disable-quic",
                "--no-first-run",
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-sync",
                "--remote-debugging-port=0",
                "--user-data-dir=" + profile));
    if (System.getProperty("user.name").equals("root")) {
      command.add("--no-sandbox");
    }
    command.add("about:blank");
    Path log = profile.resolve("log");
    Browser browser =
        new Browser(
            new ProcessBuilder(command)
                .redirectErrorStream(true)
                .redirectOutput(log.toFile())
                .start());
    try {
      browser.connect(log);
      return browser;
    } catch (Exception | AssertionError e) {
      browser.close();
      throw e;
    }
  }

  private void connect(Path log) throws Exception {
    Matcher address = Pattern.compile("DevTools listening on (ws://\\S+)\\s").matcher("");
    long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(PATIENCE_SECONDS);
    while (!address.reset(Files.readString(log)).find()) {
      assertThat(process.isAlive() && System.nanoTime() < deadline)
          .as(Files.readString(log))
          .isTrue();
      Thread.sleep(50);
    }
    WebSocket.Listener listener =
        new WebSocket.Listener() {
          private final StringBuilder message = new StringBuilder();

          @Override
          public CompletionStage<?> onText(WebSocket from, CharSequence part, boolean last) {
            message.append(part);
            if (last) {
              inbox.add(Json.parse(message.toString()));
              message.setLength(0);
            }
            return WebSocket.Listener.super.onText(from, part, last);
          }
        };
    socket =
        HttpClient.newHttpClient()
            .newWebSocketBuilder()
            .buildAsync(URI.create(address.group(1)), listener)
            .get(PATIENCE_SECONDS, TimeUnit.SECONDS);
    ObjectNode tab = (ObjectNode) call("Target.createTarget", object().put("url", "about:blank"));
    session = call("Target.attachToTarget", tab.put("flatten", true)).get("sessionId").asText();
    for (String domain : List.of("Page", "Runtime", "Log", "Network")) {
      call(domain + ".enable", object());
    }
  }

  void open(Path file) throws Exception {
    events.clear();
    call("Page.navigate", object().put("url", file.toUri().toString()));
    while (events("Page.loadEventFired").isEmpty()) {
      receive();
    }
  }

  JsonNode evaluate(String script) throws Exception {
    JsonNode answer =
        call("Runtime.evaluate", object().put("expression", script).put("returnByValue", true));
    assertThat(answer.get("exceptionDetails")).as(script).isNull();
    return answer.at("/result/value");
  }

  /** The text of each visible element that matches. */
  List<String> texts(String selector) throws Exception {
    List<String> texts = new ArrayList<>();
    evaluate(
            "[...document.querySelectorAll(%s)].filter(e => e.checkVisibility()).map(e => e.textContent)"
                .formatted(quote(selector)))
        .forEach(text -> texts.add(text.asText()));
    return texts;
  }

  void click(String selector) throws Exception {
    evaluate("document.querySelector(%s).click()".formatted(quote(selector)));
  }

  void choose(String selector, String label) throws Exception {
    evaluate(
        """
        {
          const menu = document.querySelector(%s);
          [...menu.options].find(option => option.text === %s).selected = true;
          menu.dispatchEvent(new Event('change'));
        }"""
            .formatted(quote(selector), quote(label)));
  }

  void search(String words) throws Exception {
    evaluate(
        """
        {
          const box = document.querySelector('#search');
          box.value = %s;
          box.dispatchEvent(new Event('search'));
        }"""
            .formatted(quote(words)));
  }

  /** As {@link #texts}, on paper. It makes no PDF, which takes seconds. */
  List<String> printedTexts(String selector) throws Exception {
    call("Emulation.setEmulatedMedia", object().put("media", "print"));
    evaluate("dispatchEvent(new Event('beforeprint'))");
    List<String> texts = texts(selector);
    evaluate("dispatchEvent(new Event('afterprint'))");
    call("Emulation.setEmulatedMedia", object().put("media", ""));
    return texts;
  }

  /** The page's errors, breaches of its policy, and requests for anything but itself. */
  List<JsonNode> incidents() {
    return Stream.of(
            events("Runtime.exceptionThrown").stream(),
            events("Log.entryAdded").stream()
                .filter(event -> event.at("/params/entry/level").asText().equals("error")),
            events("Network.requestWillBeSent").stream().skip(1))
        .flatMap(Function.identity())
        .toList();
  }

  JsonNode call(String method, ObjectNode parameters) throws Exception {
    ObjectNode request = object().put("id", ++calls).put("method", method);
    if (session != null) {
      request.put("sessionId", session);
    }
    requireNonNull(socket).sendText(request.set("params", parameters).toString(), true).join();
    JsonNode answer = receive();
    while (answer.path("id").asInt() != calls) {
      answer = receive();
    }
    assertThat(answer.get("error")).as(method).isNull();
    return answer.get("result");
  }

  private JsonNode receive() throws InterruptedException {
    JsonNode message = inbox.poll(PATIENCE_SECONDS, TimeUnit.SECONDS);
    assertThat(message).as("an answer from Chromium").isNotNull();
    events.add(message);
    return message;
  }

  private List<JsonNode> events(String method) {
    return events.stream().filter(event -> event.path("method").asText().equals(method)).toList();
  }

  private static ObjectNode object() {
    return JsonNodeFactory.instance.objectNode();
  }

  private static String quote(String text) {
    return JsonNodeFactory.instance.textNode(text).toString();
  }

  /** Ends its helper processes too, which would go on writing to the profile. */
  @Override
  public void close() throws InterruptedException {
    List<ProcessHandle> helpers = process.descendants().toList();
    process.destroy();
    if (!process.waitFor(10, TimeUnit.SECONDS)) {
      process.destroyForcibly().waitFor();
    }
    helpers.forEach(ProcessHandle::destroyForcibly);
  }
}
