package io.afterimage.jdbc.internal.proxy;

import io.afterimage.jdbc.internal.store.TemporaryFiles;
import java.io.ByteArrayInputStream;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.sql.SQLException;
import java.util.Objects;
import java.util.function.Supplier;
import javax.crypto.Cipher;
import javax.crypto.spec.IvParameterSpec;
import javax.crypto.spec.SecretKeySpec;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the content of stream parameters, so that it can be bound more than once. What does not fit
 * a small share of the heap goes to a temporary file. It may be masked or excluded, so the file has
 * no name, and is encrypted with a key that exists only in memory.
 */
final class ParameterSpool implements AutoCloseable {
  private static final int HEAP_BYTES = 256 * 1024;
  private static final int CHUNK_BYTES = 64 * 1024;
  private static final int KEY_BYTES = 16;
  private static final SecureRandom RANDOM = new SecureRandom();

  private final byte[] key = new byte[KEY_BYTES];
  private int heapLeft = HEAP_BYTES;
  private @Nullable FileChannel file;
  private long fileSize;

  /** A stream that knows how many bytes it has in all. */
  static final class SizedStream extends FilterInputStream {
    private final long size;

    private SizedStream(InputStream bytes, long size) {
      super(bytes);
      this.size = size;
    }

    long size() {
      return size;
    }
  }

  /** The bytes of one parameter. */
  record Content(long size, Supplier<InputStream> source) {
    SizedStream open() {
      return new SizedStream(source.get(), size);
    }
  }

  /** Reads the stream to its end, or up to {@code limit} bytes. */
  Content add(InputStream stream, long limit) throws IOException {
    byte[] head = stream.readNBytes((int) Math.min(limit, heapLeft + 1L));
    if (head.length <= heapLeft) {
      heapLeft -= head.length;
      return new Content(head.length, () -> new ByteArrayInputStream(head));
    }
    if (file == null) {
      RANDOM.nextBytes(key);
      file = TemporaryFiles.open();
    }
    FileChannel channel = file;
    long start = fileSize;
    Cipher cipher = cipherAt(start);
    for (byte[] chunk = head; chunk.length > 0; ) {
      ByteBuffer encrypted = ByteBuffer.wrap(cipher.update(chunk));
      while (encrypted.hasRemaining()) {
        fileSize += uninterrupted(() -> channel.write(encrypted, fileSize));
      }
      chunk = stream.readNBytes((int) Math.min(CHUNK_BYTES, limit - (fileSize - start)));
    }
    long end = fileSize;
    return new Content(end - start, () -> new Section(channel, start, end));
  }

  @Override
  public void close() throws SQLException {
    TemporaryFiles.close(file);
  }

  /** Each content's offset is its nonce. In counter mode, decrypting is the same as encrypting. */
  private Cipher cipherAt(long offset) throws IOException {
    try {
      Cipher cipher = Cipher.getInstance("AES/CTR/NoPadding");
      byte[] nonce = ByteBuffer.allocate(cipher.getBlockSize()).putLong(offset).array();
      cipher.init(Cipher.ENCRYPT_MODE, new SecretKeySpec(key, "AES"), new IvParameterSpec(nonce));
      return cipher;
    } catch (GeneralSecurityException e) {
      throw new IOException("AES is not available", e);
    }
  }

  private interface Transfer {
    int run() throws IOException;
  }

  // A channel closes itself on an interrupted thread, on which the driver would go on working.
  private static int uninterrupted(Transfer transfer) throws IOException {
    boolean interrupted = Thread.interrupted();
    try {
      return transfer.run();
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /** It has no buffer, because a batch holds one open for each element. */
  private final class Section extends InputStream {
    private final FileChannel channel;
    private final long end;
    private long position;
    private @Nullable Cipher cipher;

    Section(FileChannel channel, long start, long end) {
      this.channel = channel;
      this.position = start;
      this.end = end;
    }

    @Override
    public int read() throws IOException {
      byte[] one = new byte[1];
      return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
    }

    @Override
    public int read(byte[] target, int offset, int length) throws IOException {
      Objects.checkFromIndexSize(offset, length, target.length);
      if (length == 0 || position == end) {
        return length == 0 ? 0 : -1;
      }
      if (cipher == null) {
        cipher = cipherAt(position);
      }
      byte[] encrypted = new byte[(int) Math.min(Math.min(length, CHUNK_BYTES), end - position)];
      int read = uninterrupted(() -> channel.read(ByteBuffer.wrap(encrypted), position));
      System.arraycopy(cipher.update(encrypted, 0, read), 0, target, offset, read);
      position += read;
      return read;
    }
  }
}
