package io.afterimage.spring;

import io.afterimage.AuditContext;
import jakarta.servlet.http.HttpServletRequest;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.web.context.request.RequestAttributes;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.servlet.HandlerMapping;
import org.springframework.web.servlet.function.HandlerFunction;

/**
 * Names a transaction after its Spring MVC route, such as {@code PUT /books/{id}}. The name holds
 * no text that the client chose, because that could be personal data.
 */
final class HttpRouteName implements ContextSource {
  private static final Set<String> METHODS =
      Set.of("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE");

  @Override
  public @Nullable AuditContext current() {
    try {
      // This way of reading the attribute throws if the thread has kept a request that is over.
      if (RequestContextHolder.getRequestAttributes() instanceof ServletRequestAttributes attributes
          && attributes.getAttribute(
                  HandlerMapping.BEST_MATCHING_PATTERN_ATTRIBUTE, RequestAttributes.SCOPE_REQUEST)
              instanceof String pattern
          && hasDeclaredPattern(attributes.getRequest())) {
        String method = attributes.getRequest().getMethod();
        return AuditContext.named(
            (METHODS.contains(method) ? method : "HTTP")
                + " "
                + (pattern.isEmpty() ? "/" : pattern));
      }
      return null;
    } catch (IllegalStateException requestIsOver) {
      return null;
    }
  }

  // For other handlers, such as a SimpleUrlHandlerMapping's default, the "pattern" is the raw path.
  private static boolean hasDeclaredPattern(HttpServletRequest request) {
    Object handler = request.getAttribute(HandlerMapping.BEST_MATCHING_HANDLER_ATTRIBUTE);
    return handler instanceof HandlerMethod || handler instanceof HandlerFunction;
  }
}
