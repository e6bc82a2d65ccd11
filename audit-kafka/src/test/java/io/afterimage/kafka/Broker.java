package io.afterimage.kafka;

import io.afterimage.jdbc.support.broker.RestartableBroker;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.io.StringReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.UUID;
import java.util.stream.IntStream;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import kafka.tools.StorageTool;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.common.utils.Utils;

/** A real Kafka node on loopback, which keeps its ports and its data across a restart. */
final class Broker implements RestartableBroker, AutoCloseable {
  /** Above the producer's batch size, so that a longer record is rejected alone. */
  static final int MAX_MESSAGE_BYTES = 20_000;

  private static final int PARTITIONS = 3;
  private static final String LOGIN_MODULE =
      "org.apache.kafka.common.security.plain.PlainLoginModule";

  private final Path directory = Files.createTempDirectory("afterimage-kafka");
  private final Properties settings = new Properties();
  private final String address;
  private final String loginAddress;
  private KafkaRaftServer server;

  Broker() throws IOException {
    String controller;
    InetAddress loopback = InetAddress.getByName("127.0.0.1");
    try (var first = new ServerSocket(0, 1, loopback);
        var second = new ServerSocket(0, 1, loopback);
        var third = new ServerSocket(0, 1, loopback)) {
      address = "127.0.0.1:" + first.getLocalPort();
      controller = "127.0.0.1:" + second.getLocalPort();
      loginAddress = "127.0.0.1:" + third.getLocalPort();
    }
    settings.load(
        new StringReader(
            """
            process.roles=broker,controller
            node.id=1
            listeners=PLAINTEXT://%1$s,CONTROLLER://%2$s,SASL_PLAINTEXT://%4$s
            sasl.enabled.mechanisms=PLAIN
            listener.name.sasl_plaintext.plain.sasl.jaas.config=%5$s required user_relay="open";
            controller.listener.names=CONTROLLER
            listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT
            controller.quorum.voters=1@%2$s
            controller.quorum.election.timeout.ms=100
            broker.heartbeat.interval.ms=100
            broker.session.timeout.ms=2000
            auto.create.topics.enable=false
            log.cleaner.enable=false
            message.max.bytes=%3$s
            """
                .formatted(address, controller, MAX_MESSAGE_BYTES, loginAddress, LOGIN_MODULE)));
    settings.setProperty("log.dirs", directory.resolve("log").toString());
    Path file = directory.resolve("server.properties");
    try (OutputStream out = Files.newOutputStream(file)) {
      settings.store(out, null);
    }
    StorageTool.execute(
        new String[] {"format", "--cluster-id=" + Uuid.randomUuid(), "--config=" + file},
        new PrintStream(OutputStream.nullOutputStream()));
    start();
  }

  @Override
  public void start() {
    server = new KafkaRaftServer(KafkaConfig.fromProps(settings, false), Time.SYSTEM);
    server.startup();
  }

  @Override
  public void stop() {
    server.shutdown();
    server.awaitShutdown();
  }

  /** Returns what a client needs, and then the given names and values. */
  Map<String, String> properties(String... more) {
    Map<String, String> properties = new HashMap<>();
    properties.put("bootstrap.servers", address);
    properties.put("retry.backoff.max.ms", "100");
    properties.put("reconnect.backoff.max.ms", "100");
    for (int i = 0; i < more.length; i += 2) {
      properties.put(more[i], more[i + 1]);
    }
    return properties;
  }

  /** The right password is "open". */
  Map<String, String> loginProperties(String password) {
    return properties(
        "bootstrap.servers",
        loginAddress,
        "security.protocol",
        "SASL_PLAINTEXT",
        "sasl.mechanism",
        "PLAIN",
        "sasl.jaas.config",
        LOGIN_MODULE + " required username=relay password=" + password + ";");
  }

  String createTopic() throws Exception {
    return createTopic(UUID.randomUUID().toString());
  }

  String createTopic(String name) throws Exception {
    try (Admin admin = Admin.create(new HashMap<>(properties()))) {
      admin.createTopics(List.of(new NewTopic(name, PARTITIONS, (short) 1))).all().get();
    }
    // Waits until each partition has a leader.
    read(name);
    return name;
  }

  List<ConsumerRecord<String, String>> read(String topic) {
    Map<String, Object> properties =
        new HashMap<>(properties("auto.offset.reset", "earliest", "fetch.max.wait.ms", "10"));
    try (var consumer =
        new KafkaConsumer<>(properties, new StringDeserializer(), new StringDeserializer())) {
      List<TopicPartition> partitions =
          IntStream.range(0, PARTITIONS).mapToObj(p -> new TopicPartition(topic, p)).toList();
      consumer.assign(partitions);
      long count = consumer.endOffsets(partitions).values().stream().mapToLong(n -> n).sum();
      List<ConsumerRecord<String, String>> records = new ArrayList<>();
      while (records.size() < count) {
        consumer.poll(Duration.ofMillis(50)).forEach(records::add);
      }
      return records;
    }
  }

  @Override
  public Map<String, List<Long>> idsByRow(String topic) {
    Map<String, List<Long>> ids = new HashMap<>();
    for (var record : read(topic)) {
      ids.computeIfAbsent(record.key().replaceAll(".*\"key\":|}$", ""), row -> new ArrayList<>())
          .add(Long.valueOf(header(record, "afterimage_id")));
    }
    return ids;
  }

  static String header(ConsumerRecord<?, ?> record, String name) {
    return new String(record.headers().lastHeader(name).value(), StandardCharsets.UTF_8);
  }

  @Override
  public void close() throws IOException {
    stop();
    Utils.delete(directory.toFile());
  }
}
