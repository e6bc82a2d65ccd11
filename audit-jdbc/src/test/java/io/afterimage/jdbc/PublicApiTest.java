package io.afterimage.jdbc;

import io.afterimage.jdbc.support.PublicApi;
import java.io.IOException;
import org.junit.jupiter.api.Test;

/**
 * The public signatures of audit-core and audit-jdbc are a promise. A line that leaves the list
 * breaks someone's build, and one that joins it must be kept.
 */
class PublicApiTest {
  @Test
  void theSignaturesAreThoseOfTheList() throws IOException {
    PublicApi.assertMatchesList(ArchitectureTest.CLASSES);
  }
}
