package io.afterimage.spring;

import io.afterimage.AuditContext;
import org.jspecify.annotations.Nullable;
import org.springframework.batch.core.scope.context.JobContext;
import org.springframework.batch.core.scope.context.JobSynchronizationManager;
import org.springframework.batch.core.scope.context.StepContext;
import org.springframework.batch.core.scope.context.StepSynchronizationManager;

/** Names a transaction after its Spring Batch job, such as {@code batch job importBooks}. */
final class BatchJobName implements ContextSource {
  @Override
  public @Nullable AuditContext current() {
    // A step's worker threads may know only the step, and a job's listeners know only the job.
    StepContext step = StepSynchronizationManager.getContext();
    JobContext job = JobSynchronizationManager.getContext();
    try {
      String name = step != null ? step.getJobName() : job != null ? job.getJobName() : null;
      return name == null ? null : AuditContext.named("batch job " + name);
    } catch (IllegalStateException stepWithoutJobInstance) {
      return null;
    }
  }
}
