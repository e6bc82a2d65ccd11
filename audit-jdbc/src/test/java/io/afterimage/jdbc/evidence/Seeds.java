package io.afterimage.jdbc.evidence;

import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;

/**
 * The source of chance for generated tests. {@code -Dafterimage.seed=7} picks other cases, and
 * {@code -Dafterimage.scale=20} runs twenty times as many.
 */
public final class Seeds {
  private static final long FIRST = Long.getLong("afterimage.seed", 1);
  private static final int SCALE = Integer.getInteger("afterimage.scale", 1);

  /** One generated case. */
  public interface Case {
    void run(Random random) throws Exception;
  }

  private Seeds() {}

  /** Runs the case for consecutive seeds. A failure names the seed that makes it the first case. */
  public static void forEach(int usualCount, Case test) {
    for (long seed = FIRST; seed < FIRST + (long) usualCount * SCALE; seed++) {
      try {
        // Neighbouring seeds would give Random nearly the same first values.
        test.run(new Random(new SplittableRandom(seed).nextLong()));
      } catch (Exception | AssertionError | StackOverflowError e) {
        throw new AssertionError("With -Dafterimage.seed=" + seed + ": " + e, e);
      }
    }
  }

  public static <T> T pick(Random random, List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }
}
