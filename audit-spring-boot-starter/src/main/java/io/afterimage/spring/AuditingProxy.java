package io.afterimage.spring;

import io.afterimage.jdbc.AuditDataSource;
import java.lang.reflect.Modifier;
import java.sql.SQLException;
import java.util.Set;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.aop.support.AopUtils;

/**
 * Hands out audited connections, and is otherwise the DataSource itself. It keeps that one's class,
 * by which applications inject it and Spring Boot reads its settings.
 */
final class AuditingProxy implements MethodInterceptor {
  /** Marks the proxies. */
  public interface Audited {}

  /** Gives the DataSource to take a connection from. */
  interface Wrapper {
    DataSource get() throws SQLException;
  }

  private static final Set<String> CONNECTING = Set.of("getConnection", "createConnectionBuilder");

  private final Wrapper wrapper;

  private AuditingProxy(Wrapper wrapper) {
    this.wrapper = wrapper;
  }

  static DataSource around(DataSource source, Wrapper wrapper) {
    Class<?> type = source.getClass();
    ProxyFactory factory = new ProxyFactory(source);
    factory.setProxyTargetClass(canBeExtended(type));
    factory.addInterface(Audited.class);
    factory.addAdvice(new AuditingProxy(wrapper));
    // A class that is not public can be extended only from its own loader.
    return (DataSource)
        factory.getProxy(
            (Modifier.isPublic(type.getModifiers()) ? AuditingProxy.class : type).getClassLoader());
  }

  // A final method would hand out connections past the proxy.
  private static boolean canBeExtended(Class<?> type) {
    return (type.getModifiers() & (Modifier.FINAL | Modifier.PRIVATE)) == 0
        && Stream.of(type.getMethods())
            .noneMatch(
                method ->
                    method.getName().equals("getConnection")
                        && Modifier.isFinal(method.getModifiers()));
  }

  /** The DataSource inside a proxy; null for any other. */
  static @Nullable DataSource targetOf(DataSource source) {
    return source instanceof Audited ? (DataSource) AopProxyUtils.getSingletonTarget(source) : null;
  }

  @Override
  public @Nullable Object invoke(MethodInvocation call) throws Throwable {
    String method = call.getMethod().getName();
    boolean ours = CONNECTING.contains(method);
    if ((method.equals("unwrap") || method.equals("isWrapperFor"))
        && call.getArguments()[0] instanceof Class<?> type) {
      Object proxy = ((ProxyMethodInvocation) call).getProxy();
      if (type.isInstance(proxy)) {
        return method.equals("unwrap") ? proxy : true;
      }
      ours = type.getName().startsWith(AuditDataSource.class.getPackageName());
    }
    return !ours
        ? call.proceed()
        : AopUtils.invokeJoinpointUsingReflection(
            wrapper.get(),
            DataSource.class.getMethod(method, call.getMethod().getParameterTypes()),
            call.getArguments());
  }
}
