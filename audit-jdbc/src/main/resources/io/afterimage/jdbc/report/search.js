// Finds the entries and events that contain every word of a search, in any letter case.

const searchTexts = new WeakMap();

/** An unchanged column's name is left out, or "price" would find every change to its table. */
function entryText(entry) {
  const cells = (entry.columns ?? []).flatMap(([name, changed, before, after]) =>
    [changed ? name : null, before, after]);
  return [
    entry.id, entry.tx, entry.job, utc(entry.at), entry.user, entry.dbUser, entry.name, entry.table,
    entry.key, entry.oldKey, OPERATIONS[entry.op], Object.entries(entry.tags ?? {}), entry.unreadable, cells,
  ];
}

function eventText(event) {
  return [event.id, utc(event.at), kindInWords(event.kind), event.user, event.description, event.reason];
}

const folded = (text) => text.normalize().toLowerCase();

/** Words in double quotes are found only side by side. */
function matching(items, search, textOf) {
  const words = [...folded(search).matchAll(/"([^"]+)"|\S+/g)].map((found) => found[1] ?? found[0]);
  if (!words.length) return items;
  return items.filter((item) => {
    if (!searchTexts.has(item)) {
      const parts = textOf(item).flat(2).filter((part) => typeof part === 'string');
      searchTexts.set(item, folded(parts.join('\n')));
    }
    return words.every((word) => searchTexts.get(item).includes(word));
  });
}
