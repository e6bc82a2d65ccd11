package io.afterimage.spring;

import io.afterimage.AuditContext;
import jakarta.persistence.EntityManager;
import java.util.List;
import java.util.regex.Pattern;
import org.springframework.orm.jpa.EntityManagerHolder;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * Writes JPA's pending changes before a scope opens or closes, so that they keep their own context.
 */
final class JpaFlushing implements AutoCloseable {
  private static final Pattern PROVIDER =
      Pattern.compile("org\\.(hibernate|eclipse\\.persistence)\\..*");

  private final AutoCloseable registration = AuditContext.beforeScopeChange(JpaFlushing::flush);

  private static void flush() {
    if (!TransactionSynchronizationManager.isActualTransactionActive()
        || TransactionSynchronizationManager.isCurrentTransactionReadOnly()) {
      return;
    }
    for (Object resource :
        List.copyOf(TransactionSynchronizationManager.getResourceMap().values())) {
      if (resource instanceof EntityManagerHolder holder && canFlush(holder)) {
        holder.getEntityManager().flush();
      }
    }
  }

  private static boolean canFlush(EntityManagerHolder holder) {
    EntityManager manager = holder.getEntityManager();
    return manager.isOpen()
        && manager.isJoinedToTransaction()
        && !holder.isRollbackOnly()
        && !isDoomed(manager)
        && !isInsideProvider();
  }

  private static boolean isDoomed(EntityManager manager) {
    try {
      return manager.getTransaction().getRollbackOnly();
    } catch (IllegalStateException underJta) {
      return false;
    }
  }

  /** An entity listener or a sink may open a scope in the middle of a flush. */
  private static boolean isInsideProvider() {
    return StackWalker.getInstance()
        .walk(frames -> frames.anyMatch(frame -> PROVIDER.matcher(frame.getClassName()).matches()));
  }

  @Override
  public void close() throws Exception {
    registration.close();
  }
}
