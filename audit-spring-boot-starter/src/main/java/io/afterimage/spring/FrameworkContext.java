package io.afterimage.spring;

import io.afterimage.AuditContext;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.MDC;
import org.springframework.security.authentication.AuthenticationTrustResolver;
import org.springframework.security.authentication.AuthenticationTrustResolverImpl;
import org.springframework.security.core.Authentication;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;

/** Who is writing, as far as Spring knows: the principal, the trace and the request. */
final class FrameworkContext {
  private static final boolean HAS_SECURITY =
      Libraries.have("org.springframework.security.core.context.SecurityContextHolder");
  private static final boolean HAS_SERVLETS =
      Libraries.have("jakarta.servlet.http.HttpServletRequest")
          && Libraries.have("org.springframework.web.context.request.RequestContextHolder");
  // A client chooses the header, and must not be able to fail a write or fill the trail with it.
  private static final Pattern ID = Pattern.compile("[!-~]{1,200}");

  private static final ThreadLocal<@Nullable Handover> HANDOVER = new ThreadLocal<>();

  /** What each source said on the submitting thread, and on the worker before it took the task. */
  private record Handover(List<Part> submitter, List<Part> worker) {}

  /** What one source says. Its failure must reach only a write that needs it. */
  private record Part(@Nullable AuditContext context, @Nullable RuntimeException failure) {
    static Part of(Supplier<@Nullable AuditContext> source) {
      try {
        return new Part(source.get(), null);
      } catch (RuntimeException e) {
        return new Part(null, e);
      }
    }

    boolean isLike(Part other) {
      return Objects.equals(context, other.context) && (failure == null) == (other.failure == null);
    }
  }

  private final @Nullable AuditContext system;
  private final Supplier<@Nullable AuditContext> own;

  /** {@code own} is what the application's suppliers say, which comes first. */
  FrameworkContext(@Nullable String systemUser, Supplier<@Nullable AuditContext> own) {
    this.system = systemUser == null || systemUser.isBlank() ? null : AuditContext.user(systemUser);
    this.own = own;
  }

  @Nullable AuditContext current() {
    AuditContext context = null;
    for (Part part : parts()) {
      if (part.failure != null) {
        throw part.failure;
      }
      context = first(context, part.context);
    }
    return first(context, system);
  }

  /** Returns a task that runs as the calling thread would, whichever thread takes it. */
  <T extends @Nullable Object> Callable<T> carry(Callable<T> task) {
    List<Part> submitter = parts();
    return AuditContext.carry(
        () -> {
          Handover earlier = HANDOVER.get();
          HANDOVER.set(new Handover(submitter, ofThisThread()));
          try {
            return task.call();
          } finally {
            HANDOVER.set(earlier);
          }
        });
  }

  // A worker may have inherited the principal of whoever started it. Only what the task sets
  // counts.
  private List<Part> parts() {
    List<Part> parts = new ArrayList<>(ofThisThread());
    Handover handover = HANDOVER.get();
    for (int i = 0; handover != null && i < parts.size(); i++) {
      if (parts.get(i).isLike(handover.worker.get(i))) {
        parts.set(i, handover.submitter.get(i));
      }
    }
    return parts;
  }

  private List<Part> ofThisThread() {
    return List.of(
        Part.of(own),
        Part.of(() -> HAS_SECURITY ? Security.principal() : null),
        Part.of(() -> tag("trace-id", MDC.get("traceId"))),
        Part.of(() -> tag("request-id", MDC.get("requestId"))),
        Part.of(() -> HAS_SERVLETS ? tag("request-id", Servlets.requestId()) : null));
  }

  private static @Nullable AuditContext tag(String key, @Nullable String id) {
    return id != null && ID.matcher(id).matches() ? AuditContext.tagged(key, id) : null;
  }

  static @Nullable AuditContext first(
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
      try {
        return RequestContextHolder.getRequestAttributes()
                instanceof ServletRequestAttributes request
            ? request.getRequest().getHeader("X-Request-Id")
            : null;
      } catch (IllegalStateException requestIsOver) {
        return null;
      }
    }
  }
}
