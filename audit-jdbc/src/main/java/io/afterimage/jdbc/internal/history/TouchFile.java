package io.afterimage.jdbc.internal.history;

import static java.util.Objects.requireNonNull;

import io.afterimage.jdbc.internal.catalog.TableId;
import io.afterimage.jdbc.internal.store.TemporaryFiles;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Touches in a temporary file. */
final class TouchFile implements AutoCloseable {
  private static final Touch.Kind[] KINDS = Touch.Kind.values();

  private final FileChannel file = TemporaryFiles.open();
  private final DataOutputStream out =
      new DataOutputStream(new BufferedOutputStream(Channels.newOutputStream(file)));
  private final List<TableId> tables = new ArrayList<>();
  private final Map<TableId, Integer> numbers = new HashMap<>();
  private long size;

  TouchFile() throws IOException {}

  long size() {
    return size;
  }

  @SuppressWarnings("EnumOrdinal") // The file lives no longer than this class.
  void add(Touch touch) throws IOException {
    if (numbers.putIfAbsent(touch.table(), tables.size()) == null) {
      tables.add(touch.table());
    }
    out.writeInt(requireNonNull(numbers.get(touch.table())));
    write(touch.key());
    out.writeByte(touch.kind().ordinal());
    out.writeLong(touch.entry());
    out.writeLong(touch.statement());
    out.writeLong(touch.transaction());
    Instant time = touch.time();
    out.writeLong(time.getEpochSecond());
    out.writeInt(time.getNano());
    out.writeLong(touch.shape());
    write(touch.before());
    boolean same = Objects.equals(touch.before(), touch.after());
    out.writeBoolean(same);
    write(same ? null : touch.after());
    size++;
  }

  private void write(@Nullable String text) throws IOException {
    byte[] bytes = text == null ? new byte[0] : text.getBytes(StandardCharsets.UTF_8);
    out.writeInt(text == null ? -1 : bytes.length);
    out.write(bytes);
  }

  void forEach(ByKey.Visitor visitor) throws IOException, SQLException {
    out.flush();
    DataInputStream in =
        new DataInputStream(
            new BufferedInputStream(Channels.newInputStream(file.position(0)), 1 << 16));
    for (long i = 0; i < size; i++) {
      TableId table = tables.get(in.readInt());
      String key = requireNonNull(read(in));
      Touch.Kind kind = KINDS[in.readByte()];
      long entry = in.readLong();
      long statement = in.readLong();
      long transaction = in.readLong();
      Instant time = Instant.ofEpochSecond(in.readLong(), in.readInt());
      long shape = in.readLong();
      String before = read(in);
      boolean same = in.readBoolean();
      String after = read(in);
      visitor.accept(
          new Touch(
              table,
              key,
              kind,
              entry,
              statement,
              transaction,
              time,
              shape,
              before,
              same ? before : after));
    }
  }

  private static @Nullable String read(DataInputStream in) throws IOException {
    int length = in.readInt();
    return length < 0 ? null : new String(in.readNBytes(length), StandardCharsets.UTF_8);
  }

  @Override
  public void close() throws IOException {
    file.close();
  }
}
