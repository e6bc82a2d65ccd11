package io.afterimage.spring;

import io.afterimage.AuditContext;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.MDC;
import org.springframework.security.authentication.AuthenticationTrustResolver;
import org.springframework.security.authentication.AuthenticationTrustResolverImpl;
import org.springframework.security.core.Authentication;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.util.ClassUtils;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;

/** Who is writing, as far as Spring knows: the principal, the trace and the request. */
final class FrameworkContext {
  private static final boolean HAS_SECURITY =
      isPresent("org.springframework.security.core.context.SecurityContextHolder");
  private static final boolean HAS_SERVLETS =
      isPresent("jakarta.servlet.http.HttpServletRequest")
          && isPresent("org.springframework.web.context.request.RequestContextHolder");
  // A client chooses the header, and must not be able to fail a write or fill the trail with it.
  private static final Pattern ID = Pattern.compile("[!-~]{1,200}");

  private static final ThreadLocal<@Nullable AuditContext> SUBMITTER = new ThreadLocal<>();

  private final @Nullable AuditContext system;
  private final List<Supplier<@Nullable AuditContext>> own;

  /** {@code own} are the application's suppliers, which come first. */
  FrameworkContext(@Nullable String systemUser, List<Supplier<@Nullable AuditContext>> own) {
    this.system = systemUser == null || systemUser.isBlank() ? null : AuditContext.user(systemUser);
    this.own = own;
  }

  private static boolean isPresent(String type) {
    return ClassUtils.isPresent(type, FrameworkContext.class.getClassLoader());
  }

  @Nullable AuditContext current() {
    return first(known(), system);
  }

  /** Returns a task that runs as the calling thread would, whichever thread takes it. */
  <T extends @Nullable Object> Callable<T> carry(Callable<T> task) {
    AuditContext submitter = known();
    return AuditContext.carry(
        () -> {
          AuditContext earlier = SUBMITTER.get();
          SUBMITTER.set(submitter);
          try {
            return task.call();
          } finally {
            SUBMITTER.set(earlier);
          }
        });
  }

  private @Nullable AuditContext known() {
    AuditContext context = null;
    for (Supplier<@Nullable AuditContext> supplier : own) {
      context = first(context, supplier.get());
    }
    context = first(context, HAS_SECURITY ? Security.principal() : null);
    context = first(context, tag("trace-id", MDC.get("traceId")));
    context = first(context, tag("request-id", MDC.get("requestId")));
    context = first(context, HAS_SERVLETS ? tag("request-id", Servlets.requestId()) : null);
    return first(context, SUBMITTER.get());
  }

  private static @Nullable AuditContext tag(String key, @Nullable String id) {
    return id != null && ID.matcher(id).matches() ? AuditContext.tagged(key, id) : null;
  }

  private static @Nullable AuditContext first(
      @Nullable AuditContext preferred, @Nullable AuditContext fallback) {
    return preferred == null ? fallback : fallback == null ? preferred : preferred.orElse(fallback);
  }

  /** Loaded only where Spring Security is there. */
  private static final class Security {
    private static final AuthenticationTrustResolver TRUST = new AuthenticationTrustResolverImpl();

    static @Nullable AuditContext principal() {
      Authentication authentication = SecurityContextHolder.getContext().getAuthentication();
      String name = TRUST.isAuthenticated(authentication) ? authentication.getName() : null;
      return name == null || name.isBlank() ? null : AuditContext.user(name);
    }
  }

  /** Loaded only in a servlet application. */
  private static final class Servlets {
    static @Nullable String requestId() {
      return RequestContextHolder.getRequestAttributes() instanceof ServletRequestAttributes request
          ? request.getRequest().getHeader("X-Request-Id")
          : null;
    }
  }
}
