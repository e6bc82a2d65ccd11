package io.afterimage.jdbc.support;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/** Stands between the driver and a test's own server, to count traffic or to cut it. */
public final class Relay implements AutoCloseable {
  private final ServerSocket listener = new ServerSocket(0, 10, InetAddress.getByName("127.0.0.1"));
  private final List<Socket> sockets = new CopyOnWriteArrayList<>();
  private final AtomicInteger roundTrips = new AtomicInteger();
  private final AtomicLong bytes = new AtomicLong();
  private volatile long cutAt = Long.MAX_VALUE;
  private final String serverUrl;
  private final URI server;

  private Relay(String serverUrl) throws IOException {
    this.serverUrl = serverUrl;
    this.server = URI.create(serverUrl.substring("jdbc:".length()));
  }

  /** Starts a relay that ends with the test. */
  public static Relay to(Database db) throws IOException {
    Relay relay = db.closeLater(new Relay(db.url()));
    inBackground(relay::accept);
    return relay;
  }

  /** The database's URL by way of this relay. */
  public String url() {
    return serverUrl.replace(
        "//" + server.getRawAuthority(), "//127.0.0.1:" + listener.getLocalPort());
  }

  /** Returns how often, during the action, a client sent something and the server then answered. */
  public int roundTripsOf(Observations.Action action) throws SQLException {
    int before = roundTrips.get();
    action.run();
    return roundTrips.get() - before;
  }

  /** Returns how many bytes passed, in both directions, during the action. */
  public long bytesOf(Observations.Action action) throws SQLException {
    long before = bytes.get();
    action.run();
    return bytes.get() - before;
  }

  /** Lets this many more bytes pass, and then cuts each connection that sends another. */
  public void cutAfter(long more) {
    bytes.set(0);
    cutAt = more;
  }

  private void accept() throws IOException {
    while (true) {
      Socket client = keep(listener.accept());
      Socket upstream = keep(new Socket(server.getHost(), server.getPort()));
      AtomicBoolean asked = new AtomicBoolean();
      inBackground(() -> copy(client, upstream, () -> asked.set(true)));
      inBackground(
          () -> copy(upstream, client, () -> roundTrips.addAndGet(asked.getAndSet(false) ? 1 : 0)));
    }
  }

  private Socket keep(Socket socket) throws IOException {
    sockets.add(socket);
    socket.setTcpNoDelay(true);
    return socket;
  }

  private void copy(Socket from, Socket to, Runnable beforeForwarding) throws IOException {
    try (InputStream in = from.getInputStream();
        OutputStream out = to.getOutputStream()) {
      byte[] buffer = new byte[1 << 16];
      for (int length = in.read(buffer); length >= 0; length = in.read(buffer)) {
        beforeForwarding.run();
        long allowed = Math.max(0, cutAt - bytes.getAndAdd(length));
        out.write(buffer, 0, (int) Math.min(length, allowed));
        if (allowed < length) {
          return;
        }
      }
    }
  }

  private interface SocketLoop {
    void run() throws IOException;
  }

  private static void inBackground(SocketLoop loop) {
    Thread thread =
        new Thread(
            () -> {
              try {
                loop.run();
              } catch (IOException expected) {
                // A closed socket ends the loop.
              }
            },
            "relay");
    thread.setDaemon(true);
    thread.start();
  }

  @Override
  public void close() throws IOException {
    listener.close();
    for (Socket socket : sockets) {
      socket.close();
    }
  }
}
