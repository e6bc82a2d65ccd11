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

/**
 * Supplies the audit context from the application's own suppliers, the Spring Security principal,
 * the trace id, the request id and the {@link ContextSource} beans.
 */
final class SpringContextSupplier {
  private static final boolean HAS_SECURITY =
      OptionalLibraries.have("org.springframework.security.core.context.SecurityContextHolder");
  private static final boolean HAS_SERVLETS =
      OptionalLibraries.have("jakarta.servlet.http.HttpServletRequest")
          && OptionalLibraries.have("org.springframework.web.context.request.RequestContextHolder");
  // A client chooses the request id, and must not be able to fail a write or bloat the trail.
  private static final Pattern ID = Pattern.compile("[!-~]{1,200}");

  private static final ThreadLocal<@Nullable Handover> HANDOVER = new ThreadLocal<>();

  /** Each source's value on the submitting thread, and on the worker before the task began. */
  private record Handover(List<SourceValue> submitter, List<SourceValue> worker) {}

  /** One source's context. A failure is kept, and thrown only when a write needs the context. */
  private record SourceValue(@Nullable AuditContext context, @Nullable RuntimeException failure) {
    static SourceValue of(Supplier<@Nullable AuditContext> source) {
      try {
        return new SourceValue(source.get(), null);
      } catch (RuntimeException e) {
        return new SourceValue(null, e);
      }
    }

    boolean isSameAs(SourceValue other) {
      return Objects.equals(context, other.context) && (failure == null) == (other.failure == null);
    }
  }

  private final @Nullable AuditContext system;
  private final Supplier<@Nullable AuditContext> suppliers;
  private final List<ContextSource> sources;

  /** {@code suppliers} asks the application's suppliers, whose values take precedence. */
  SpringContextSupplier(
      @Nullable String systemUser,
      Supplier<@Nullable AuditContext> suppliers,
      List<ContextSource> sources) {
    this.system = systemUser == null || systemUser.isBlank() ? null : AuditContext.user(systemUser);
    this.suppliers = suppliers;
    this.sources = sources;
  }

  @Nullable AuditContext current() {
    AuditContext context = null;
    for (SourceValue value : values()) {
      if (value.failure != null) {
        throw value.failure;
      }
      context = merge(context, value.context);
    }
    return merge(context, system);
  }

  /** Also includes the open scopes. If a source fails, the result has only those. */
  @Nullable AuditContext currentWithScopes() {
    return merge(AuditContext.current().orElse(null), SourceValue.of(this::current).context);
  }

  /** Returns a task that has the calling thread's context, whichever thread runs it. */
  <T extends @Nullable Object> Callable<T> carry(Callable<T> task) {
    List<SourceValue> submitter = values();
    return AuditContext.carry(
        () -> {
          Handover earlier = HANDOVER.get();
          HANDOVER.set(new Handover(submitter, valuesOnThisThread()));
          try {
            return task.call();
          } finally {
            HANDOVER.set(earlier);
          }
        });
  }

  // A worker may have inherited the principal of the thread that started it. So the submitter's
  // value is used, unless the task itself has changed the worker's.
  private List<SourceValue> values() {
    List<SourceValue> values = valuesOnThisThread();
    Handover handover = HANDOVER.get();
    for (int i = 0; handover != null && i < values.size(); i++) {
      if (values.get(i).isSameAs(handover.worker.get(i))) {
        values.set(i, handover.submitter.get(i));
      }
    }
    return values;
  }

  private List<SourceValue> valuesOnThisThread() {
    List<SourceValue> values = new ArrayList<>();
    values.add(SourceValue.of(suppliers));
    values.add(SourceValue.of(() -> HAS_SECURITY ? Security.principal() : null));
    values.add(SourceValue.of(() -> tag("trace-id", MDC.get("traceId"))));
    values.add(SourceValue.of(() -> tag("request-id", MDC.get("requestId"))));
    values.add(SourceValue.of(() -> HAS_SERVLETS ? tag("request-id", Servlets.requestId()) : null));
    for (ContextSource source : sources) {
      values.add(SourceValue.of(source::current));
    }
    return values;
  }

  private static @Nullable AuditContext tag(String key, @Nullable String id) {
    return id != null && ID.matcher(id).matches() ? AuditContext.tagged(key, id) : null;
  }

  static @Nullable AuditContext merge(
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
