package io.afterimage.quarkus;

import io.afterimage.AuditConfig;
import io.afterimage.AuditContext;
import io.afterimage.jdbc.ConfigCustomizer;
import io.quarkus.arc.Arc;
import io.quarkus.arc.ArcContainer;
import io.quarkus.security.identity.SecurityIdentity;
import java.util.Optional;

public class CurrentUser implements ConfigCustomizer {
  @Override
  public void customize(AuditConfig.Builder config) {
    config.contextSupplier(() -> name().map(AuditContext::user).orElse(null));
  }

  private static Optional<String> name() {
    ArcContainer beans = Arc.container();
    if (beans == null || !beans.requestContext().isActive()) {
      return Optional.empty();
    }
    SecurityIdentity identity = beans.instance(SecurityIdentity.class).get();
    return identity.isAnonymous()
        ? Optional.empty()
        : Optional.of(identity.getPrincipal().getName());
  }
}
