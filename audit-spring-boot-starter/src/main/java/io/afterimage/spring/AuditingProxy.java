package io.afterimage.spring;

import io.afterimage.jdbc.AuditDataSource;
import java.lang.reflect.Modifier;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.util.List;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.util.ClassUtils;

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

  private static final List<Class<?>> CREDENTIALS = List.of(String.class, String.class);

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
    return (DataSource) factory.getProxy(loaderFor(type));
  }

  // The proxy's loader must see both the class and the marker. Under Spring DevTools the
  // application's classes are in a loader beneath the libraries', and either may be the lower one.
  // A class that is not public can be extended only from its own loader.
  private static ClassLoader loaderFor(Class<?> type) {
    ClassLoader own = type.getClassLoader();
    return own != null
            && (ClassUtils.isVisible(Audited.class, own) || !Modifier.isPublic(type.getModifiers()))
        ? own
        : Audited.class.getClassLoader();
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
    @Nullable Object[] arguments = call.getArguments();
    if (method.equals("getConnection")) {
      return connection(call.getMethod().getParameterTypes(), arguments);
    } else if (method.equals("createConnectionBuilder")) {
      return wrapper.get().createConnectionBuilder();
    } else if ((method.equals("unwrap") || method.equals("isWrapperFor"))
        && arguments[0] instanceof Class<?> type) {
      Object proxy = ((ProxyMethodInvocation) call).getProxy();
      if (type.isInstance(proxy)) {
        return method.equals("unwrap") ? proxy : true;
      } else if (type.getName().startsWith(AuditDataSource.class.getPackageName())) {
        return method.equals("unwrap")
            ? wrapper.get().unwrap(type)
            : wrapper.get().isWrapperFor(type);
      }
    }
    return call.proceed();
  }

  private Connection connection(Class<?>[] types, @Nullable Object[] arguments)
      throws SQLException {
    if (types.length == 0) {
      return wrapper.get().getConnection();
    } else if (List.of(types).equals(CREDENTIALS)) {
      return wrapper.get().getConnection((String) arguments[0], (String) arguments[1]);
    }
    throw new SQLFeatureNotSupportedException(
        "This getConnection is the pool's own, and would not be audited. Use one of DataSource's.",
        "0A000");
  }
}
