// Reads the data, and connects the controls to what is drawn.

function takeData(id) {
  const block = byId(id);
  block.remove();
  return JSON.parse(block.textContent);
}

/** Fills a menu, and returns a function that gives the choice, or undefined for all. */
function menu(id, all, values) {
  const choices = [undefined, ...[...new Set(values)].sort()];
  choices.forEach((choice, i) => byId(id).add(new Option(i ? plain(choice) : all)));
  return () => choices[byId(id).selectedIndex];
}

function drawHeader(summary) {
  byId('selection').replaceChildren(stored(summary.selection));
  byId('database').replaceChildren(stored(summary.database));
  byId('made').replaceChildren(stored(summary.author), `, at ${utc(summary.madeAt)}`);
  byId('digest').replaceChildren(
    summary.digest === null ? 'None, since nothing is sealed' : stored(summary.digest, 'literal'));
  byId('given-digest').replaceChildren(
    summary.givenDigest === null ? 'No earlier digest' : stored(summary.givenDigest, 'literal'));
  byId('notes').replaceChildren(...summary.notes.map((note) => element('p', 'notice', stored(note))));
}

function start() {
  const summary = takeData('summary-data');
  const entries = takeData('entry-data');
  const events = takeData('event-data').reverse();
  for (const entry of entries) {
    entry.time = Date.parse(entry.at);
    entry.who = entry.user ?? entry.dbUser;
  }
  const id = (entry) => BigInt(entry.id);
  entries.sort((a, b) => Number(id(a) - id(b)));
  const whole = groupByTransaction(entries);
  const scale = timeScale(entries);
  const user = menu('user', 'All users', entries.map((entry) => entry.who));
  const table = menu('table', 'All tables', entries.map((entry) => entry.table));
  let pages;
  let page;
  let period = null;

  function drawTransactions(parts) {
    byId('transactions').replaceChildren(...parts.map((part) =>
      transactionCard(part, whole.get(part.entries[0].tx).length)));
  }

  function drawFoundEvents() {
    drawEvents(matching(events, byId('search').value, eventText), events.length, summary.eventsLeftOut);
  }

  function showPage(wanted) {
    page = Math.min(pages.length, Math.max(1, Math.trunc(wanted) || 1));
    drawTransactions(pages[page - 1]);
    byId('page').value = page;
    byId('page').max = pages.length;
    byId('pages').textContent = `of ${number(pages.length)}`;
    byId('previous').disabled = page === 1;
    byId('next').disabled = page === pages.length;
    byId('pager').hidden = pages.length === 1;
  }

  function turnTo(wanted) {
    showPage(wanted);
    byId('list').scrollIntoView();
  }

  function choosePeriod(chosen) {
    period = chosen;
    filter();
  }

  function filter() {
    const [who, where] = [user(), table()];
    const atAnyTime = matching(entries, byId('search').value, entryText).filter((entry) =>
      (who === undefined || entry.who === who) && (where === undefined || entry.table === where));
    const shown = atAnyTime.filter((entry) =>
      !period || (entry.time >= period.from && entry.time < period.to));
    const transactions = [...groupByTransaction(shown).values()];
    if (byId('order').value === 'newest') transactions.reverse();
    byId('count').textContent =
      `${counted(shown.length, 'change')} in ${counted(transactions.length, 'transaction')}` +
      (shown.length < entries.length ? `, of ${number(entries.length)} in this report` : '');
    byId('period').hidden = !period;
    byId('period').textContent = period ? `Only the ${period.label} \u00d7` : '';
    byId('list').hidden = !shown.length;
    drawActivity(atAnyTime, scale, period, choosePeriod);
    pages = paginate(transactions, Number(byId('page-size').value));
    showPage(1);
    drawFoundEvents();
  }

  /** The controls are not printed, so the paper says how they were set. */
  function filtersInWords() {
    const search = byId('search').value.trim();
    const filters = [
      user() !== undefined && `the user ${plain(user())}`,
      table() !== undefined && `the table ${plain(table())}`,
      period && `the ${period.label}`,
      search && `the search for ${plain(search)}`,
      byId('only-changed').checked && 'changed columns',
    ].filter(Boolean);
    return filters.length ? `This printout is limited to: ${filters.join('; ')}.` : '';
  }

  function redraw(forPaper) {
    printing = forPaper;
    drawHeader(summary);
    drawVerification(summary);
    drawFoundEvents();
    const { parts, note } = printing ? choosePrinted(pages, page) : { parts: pages[page - 1], note: '' };
    drawTransactions(parts);
    byId('printed').textContent = printing ? `${filtersInWords()} ${note}`.trim() : '';
  }

  let typing;
  byId('search').addEventListener('input', () => {
    clearTimeout(typing);
    typing = setTimeout(filter, 250);
  });
  byId('search').addEventListener('search', filter);
  addEventListener('beforeprint', () => redraw(true));
  addEventListener('afterprint', () => redraw(false));

  for (const control of ['user', 'table', 'order', 'page-size']) {
    byId(control).addEventListener('change', filter);
  }
  byId('only-changed').addEventListener('change', (event) =>
    byId('transactions').classList.toggle('only-changed', event.target.checked));
  byId('period').addEventListener('click', () => choosePeriod(null));
  byId('previous').addEventListener('click', () => turnTo(page - 1));
  byId('next').addEventListener('click', () => turnTo(page + 1));
  byId('page').addEventListener('change', (event) => turnTo(Number(event.target.value)));

  document.title = `Audit report: ${plain(summary.database)}`;
  setFooter(`Audit report of ${summary.database}, ${utc(summary.madeAt)}`);
  drawHeader(summary);
  drawVerification(summary);
  filter();
  byId('unready').remove();
  byId('report').hidden = false;
}

start();
