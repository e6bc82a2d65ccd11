package io.afterimage.micronaut;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.afterimage.jdbc.history.AuditHistory;
import io.micronaut.context.ApplicationContext;
import io.micronaut.runtime.server.EmbeddedServer;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URL;
import java.util.Base64;
import org.junit.jupiter.api.Test;

class MicronautRecipeTest {
  @Test
  void aRepositorysWritesHaveTheRequestsUser() throws Exception {
    try (ApplicationContext beans = ApplicationContext.builder().deduceEnvironment(false).start()) {
      EmbeddedServer server = beans.getBean(EmbeddedServer.class).start();

      beans.getBean(Books.class).save(new Book(7, 10));
      post(server, "alice", "/books/7/price/12");
      post(server, "bob", "/books/7/price/15");

      assertThat(beans.getBean(AuditHistory.class).row("book", 7).changes().list())
          .extracting(it -> it.entry().appUser(), it -> it.after().get("price"))
          .containsExactly(tuple(null, 10), tuple("alice", 12), tuple("bob", 15));
    }
  }

  private static void post(EmbeddedServer server, String user, String path) throws IOException {
    URL url = server.getURI().resolve(path).toURL();
    HttpURLConnection request = (HttpURLConnection) url.openConnection(Proxy.NO_PROXY);
    request.setRequestMethod("POST");
    String login = Base64.getEncoder().encodeToString((user + ":any").getBytes(UTF_8));
    request.setRequestProperty("Authorization", "Basic " + login);
    assertThat(request.getResponseCode()).isEqualTo(200);
    request.disconnect();
  }
}
