package io.afterimage.spring;

import io.afterimage.AuditContext;
import jakarta.persistence.EntityManager;
import java.util.Map;
import java.util.regex.Pattern;
import org.hibernate.FlushMode;
import org.hibernate.Session;
import org.springframework.dao.support.DataAccessUtils;
import org.springframework.orm.jpa.EntityManagerFactoryInfo;
import org.springframework.orm.jpa.EntityManagerHolder;
import org.springframework.orm.jpa.JpaDialect;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * Writes JPA's pending changes before a scope opens or closes, so that they keep their own context.
 */
final class JpaFlushing implements AutoCloseable {
  private static final Pattern PROVIDER =
      Pattern.compile("org\\.(hibernate|eclipse\\.persistence)\\..*");

  private static final boolean HAS_HIBERNATE = Libraries.have("org.hibernate.Session");

  private final AutoCloseable registration = AuditContext.beforeScopeChange(JpaFlushing::flush);

  private static void flush() {
    if (!TransactionSynchronizationManager.isActualTransactionActive()
        || TransactionSynchronizationManager.isCurrentTransactionReadOnly()) {
      return;
    }
    Map.copyOf(TransactionSynchronizationManager.getResourceMap())
        .forEach(
            (factory, resource) -> {
              if (resource instanceof EntityManagerHolder holder && canFlush(holder)) {
                flush(holder.getEntityManager(), factory);
              }
            });
  }

  private static void flush(EntityManager manager, Object factory) {
    try {
      manager.flush();
    } catch (RuntimeException e) {
      // The application catches what the commit would have thrown.
      JpaDialect dialect =
          factory instanceof EntityManagerFactoryInfo info ? info.getJpaDialect() : null;
      throw dialect == null ? e : DataAccessUtils.translateIfNecessary(e, dialect);
    }
  }

  private static boolean canFlush(EntityManagerHolder holder) {
    EntityManager manager = holder.getEntityManager();
    return manager.isOpen()
        && !holder.isRollbackOnly()
        && isInLiveTransaction(manager)
        && !(HAS_HIBERNATE && Hibernate.flushesManually(manager))
        && !isInsideProvider();
  }

  // Under open-in-view, one that Spring has put in a transaction does not count as joined to it.
  private static boolean isInLiveTransaction(EntityManager manager) {
    try {
      return manager.getTransaction().isActive() && !manager.getTransaction().getRollbackOnly();
    } catch (IllegalStateException underJta) {
      return manager.isJoinedToTransaction();
    }
  }

  /** An entity listener or a sink may open a scope in the middle of a flush. */
  private static boolean isInsideProvider() {
    return StackWalker.getInstance()
        .walk(frames -> frames.anyMatch(frame -> PROVIDER.matcher(frame.getClassName()).matches()));
  }

  /** Loaded only where it is there. */
  private static final class Hibernate {
    static boolean flushesManually(EntityManager manager) {
      return manager.getDelegate() instanceof Session session
          && session.getHibernateFlushMode() == FlushMode.MANUAL;
    }
  }

  @Override
  public void close() throws Exception {
    registration.close();
  }
}
