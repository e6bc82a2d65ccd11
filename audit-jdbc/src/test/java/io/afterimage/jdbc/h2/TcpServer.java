package io.afterimage.jdbc.h2;

import java.sql.SQLException;
import org.h2.tools.Server;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Serves this JVM's H2 databases over TCP while a test class runs. */
final class TcpServer implements BeforeAllCallback, AfterAllCallback {
  private Server server;

  @Override
  public void beforeAll(ExtensionContext context) throws SQLException {

    server = Server.createTcpServer("-tcpPort", "0").start();
  }

  @Override
  public void afterAll(ExtensionContext context) {
    server.stop();
  }

  /** The URL by which a client reaches the database that has this embedded one. */
  String url(String embedded) {
    return embedded.replace("jdbc:h2:", "jdbc:h2:tcp://127.0.0.1:" + server.getPort() + "/");
  }
}
