package io.afterimage.micronaut;

import io.afterimage.AuditConfig;
import io.afterimage.AuditContext;
import io.afterimage.jdbc.ConfigCustomizer;
import io.micronaut.http.HttpRequest;
import io.micronaut.http.context.ServerRequestContext;

public class CurrentUser implements ConfigCustomizer {
  @Override
  public void customize(AuditConfig.Builder config) {
    config.contextSupplier(
        () ->
            ServerRequestContext.currentRequest()
                .flatMap(HttpRequest::getUserPrincipal)
                .map(user -> AuditContext.user(user.getName()))
                .orElse(null));
  }
}
