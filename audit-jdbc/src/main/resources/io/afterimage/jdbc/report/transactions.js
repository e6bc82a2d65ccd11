// Groups entries into transactions, cuts those into pages, and draws one.

const NO_ROW = 0;

/** Entries of concurrent transactions interleave. Takes them by id, and keeps that order. */
function groupByTransaction(entries) {
  const groups = new Map();
  for (const entry of entries) {
    if (!groups.has(entry.tx)) groups.set(entry.tx, []);
    groups.get(entry.tx).push(entry);
  }
  return groups;
}

/** Only a transaction that is larger than a page is split. */
function paginate(transactions, size) {
  const pages = [[]];
  let room = size;
  for (const entries of transactions) {
    for (let from = 0; from < entries.length; from += size) {
      const to = Math.min(entries.length, from + size);
      if (to - from > room) {
        pages.push([]);
        room = size;
      }
      pages[pages.length - 1].push({ entries, from, to });
      room -= to - from;
    }
  }
  return pages;
}

function valueCell(value, side) {
  if (value === NO_ROW) return element('td', 'no-row');
  if (value === null) return element('td', side, element('span', 'mark', 'NULL'));
  if (value === '') return element('td', side, element('span', 'mark', 'empty'));
  if (typeof value === 'string') return element('td', side, stored(value));
  if (Array.isArray(value)) return element('td', side, stored(value[0], 'literal'));
  return element('td', side, element('span', 'mark ' + value.is, value.is));
}

function columnRow([name, changed, before, after]) {
  // Whether an erased value changed is not known.
  const state = changed ? 'changed' : after?.is === 'erased' ? 'unknown' : 'same';
  const title = element('th', '', stored(name));
  title.scope = 'row';
  return element('tr', state, title, valueCell(before, 'before'), valueCell(after, 'after'));
}

function entryBlock(entry) {
  const about = element('div', 'about',
    element('div', '', element('span', 'op ' + entry.op, OPERATIONS[entry.op]), ' ',
      stored(entry.table, 'table-name')),
    element('div', '', 'Row ', rowKey(entry.key),
      entry.oldKey === undefined ? null : [', formerly ', rowKey(entry.oldKey)]),
    element('div', 'quiet', `Entry ${entry.id}`),
    // A sheet may begin in the middle of a transaction, far from its heading.
    printing ? element('div', 'quiet', stored(entry.who), `, transaction ${entry.tx}`) : null,
    printing ? element('div', 'quiet', utc(entry.at.replace(/\.\d+/, ''))) : null);
  about.title = utc(entry.at);
  const columns = entry.columns
    ?? [['Unreadable; as stored', true, ...entry.unreadable.map((image) => image ?? NO_ROW)]];
  const head = ['Column', 'Before', 'After'].map((title) => element('th', '', title));
  return element('div', 'entry', about,
    element('table', '', element('thead', '', element('tr', '', head)),
      element('tbody', '', columns.map(columnRow))));
}

function contextLine(entry) {
  const line = element('p', 'context', stored(entry.who, 'who'));
  if (entry.name !== undefined) line.append(stored(entry.name, 'name'));
  for (const [key, value] of Object.entries(entry.tags ?? {})) {
    line.append(element('span', 'tag', stored(key), ': ', stored(value)));
  }
  if (entry.job !== undefined) line.append(element('span', 'quiet', `job run ${entry.job}`));
  line.append(element('span', 'quiet', 'database user',
    entry.user === undefined ? null : [' ', stored(entry.dbUser)]));
  return line;
}

/** `total` is how many entries the transaction has in the report, whatever the filters are. */
function transactionCard({ entries, from, to }, total) {
  const facts = [`Transaction ${entries[0].tx}`];
  facts.push(entries.length < total
    ? `${number(entries.length)} of its ${counted(total, 'change')}`
    : counted(total, 'change'));
  if (to - from < entries.length) facts.push(`${number(from + 1)} to ${number(to)} on this page`);
  const time = element('strong', '', utc(entries[0].at.replace(/\.\d+/, '')));
  const card = element('article', 'card transaction',
    element('h3', 'spread', time, element('span', 'quiet', facts.join(' \u00b7 '))));
  // The user, the name and the tags can change in the middle of a transaction.
  let shown;
  for (const entry of entries.slice(from, to)) {
    const context = JSON.stringify([entry.user, entry.dbUser, entry.name, entry.tags, entry.job]);
    if (context !== shown) card.append(contextLine(entry));
    shown = context;
    card.append(entryBlock(entry));
  }
  return card;
}
