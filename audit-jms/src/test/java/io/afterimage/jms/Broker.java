package io.afterimage.jms;

import io.afterimage.jdbc.support.broker.RestartableBroker;
import jakarta.jms.Connection;
import jakarta.jms.JMSException;
import jakarta.jms.Session;
import jakarta.jms.TextMessage;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Enumeration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import org.apache.activemq.artemis.api.core.ActiveMQException;
import org.apache.activemq.artemis.api.core.Message;
import org.apache.activemq.artemis.api.core.QueueConfiguration;
import org.apache.activemq.artemis.api.core.RoutingType;
import org.apache.activemq.artemis.core.config.Configuration;
import org.apache.activemq.artemis.core.config.impl.ConfigurationImpl;
import org.apache.activemq.artemis.core.security.CheckType;
import org.apache.activemq.artemis.core.security.Role;
import org.apache.activemq.artemis.core.server.ActiveMQServer;
import org.apache.activemq.artemis.core.server.ActiveMQServers;
import org.apache.activemq.artemis.core.server.JournalType;
import org.apache.activemq.artemis.core.server.ServerSession;
import org.apache.activemq.artemis.core.server.plugin.ActiveMQServerMessagePlugin;
import org.apache.activemq.artemis.core.settings.impl.AddressFullMessagePolicy;
import org.apache.activemq.artemis.core.settings.impl.AddressSettings;
import org.apache.activemq.artemis.core.transaction.Transaction;
import org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory;
import org.apache.activemq.artemis.spi.core.security.ActiveMQSecurityManager;
import org.apache.activemq.artemis.utils.FileUtil;

/**
 * A real Artemis on loopback, which keeps its port and its journal across a restart. The password
 * of any user is "open"; the user "reader" may not send.
 */
final class Broker implements RestartableBroker, AutoCloseable {
  /** Artemis has no such limit of its own, so a plug-in sets one. */
  static final int MAX_MESSAGE_BYTES = 10_000;

  private final Path directory = Files.createTempDirectory("afterimage-artemis");
  private final String url;
  private final ActiveMQConnectionFactory factory;
  private ActiveMQServer server;

  Broker() throws Exception {
    try (var socket = new ServerSocket(0, 1, InetAddress.getByName("127.0.0.1"))) {
      url = "tcp://127.0.0.1:" + socket.getLocalPort();
    }
    factory = new ActiveMQConnectionFactory(url, "admin", "open");
    factory.setRetryInterval(10);
    start();
    createQueue("changes", RoutingType.ANYCAST);
    createQueue("full", RoutingType.ANYCAST);
    createQueue("news", RoutingType.MULTICAST);
  }

  @Override
  public void start() throws Exception {
    Configuration config =
        new ConfigurationImpl()
            .addAcceptorConfiguration("tcp", url)
            .setJournalType(JournalType.NIO)
            .setJournalFileSize(1 << 20)
            .setJournalDatasync(false)
            .setMaxDiskUsage(-1)
            .setJMXManagementEnabled(false)
            .addAddressSetting(
                "#", new AddressSettings().setAutoCreateAddresses(false).setAutoCreateQueues(false))
            .addAddressSetting(
                "full",
                new AddressSettings()
                    .setMaxSizeMessages(1)
                    .setAddressFullMessagePolicy(AddressFullMessagePolicy.FAIL));
    config.setBrokerInstance(directory.toFile());
    config.registerBrokerPlugin(new SizeLimit());
    server = ActiveMQServers.newActiveMQServer(config, null, new Users());
    server.start();
  }

  @Override
  public void stop() throws Exception {
    server.stop();
  }

  ActiveMQConnectionFactory factory() {
    return factory;
  }

  int connections() {
    return server.getConnectionCount();
  }

  String createQueue() throws Exception {
    return createQueue(UUID.randomUUID().toString(), RoutingType.ANYCAST);
  }

  String createQueue(String name, RoutingType routing) throws Exception {
    server.createQueue(
        QueueConfiguration.of(name).setRoutingType(routing).setAutoCreateAddress(true));
    return name;
  }

  List<TextMessage> read(String queue) throws JMSException {
    try (Connection connection = factory.createConnection()) {
      Session session = connection.createSession();
      connection.start();
      Enumeration<?> browsed = session.createBrowser(session.createQueue(queue)).getEnumeration();
      return Collections.list(browsed).stream().map(TextMessage.class::cast).toList();
    }
  }

  // The format must be JSON.
  @Override
  public Map<String, List<Long>> idsByRow(String queue) throws JMSException {
    Map<String, List<Long>> ids = new HashMap<>();
    for (TextMessage message : read(queue)) {
      ids.computeIfAbsent(
              message.getText().replaceAll(".*\"row_key\":\"(.*?)\".*", "$1"),
              row -> new ArrayList<>())
          .add(message.getLongProperty("afterimage_id"));
    }
    return ids;
  }

  @Override
  public void close() throws Exception {
    factory.close();
    stop();
    FileUtil.deleteDirectory(directory.toFile());
  }

  private static final class SizeLimit implements ActiveMQServerMessagePlugin {
    @Override
    public void beforeSend(
        ServerSession session,
        Transaction tx,
        Message message,
        boolean direct,
        boolean noAutoCreateQueue)
        throws ActiveMQException {
      if (message.getEncodeSize() > MAX_MESSAGE_BYTES) {
        var rejection = new ActiveMQException("Too large: " + message.getStringBody());
        // Without this, Artemis would drop the message and confirm the commit of the others.
        tx.markAsRollbackOnly(rejection);
        throw rejection;
      }
    }
  }

  private static final class Users implements ActiveMQSecurityManager {
    @Override
    public boolean validateUser(String user, String password) {
      return "open".equals(password);
    }

    @Override
    public boolean validateUserAndRole(
        String user, String password, Set<Role> roles, CheckType check) {
      return validateUser(user, password) && !(user.equals("reader") && check == CheckType.SEND);
    }
  }
}
