// Draws the result of the verification.

const LISTED_AT_FIRST = 10;

function findingItem(finding) {
  const item = element('li', '', element('strong', '', kindInWords(finding.kind)));
  if (finding.table !== null) item.append(' in ', stored(finding.table));
  if (finding.key !== null) item.append(', row ', rowKey(finding.key));
  if (finding.columns.length) item.append(' (', stored(finding.columns.join(', ')), ')');
  const entry = finding.entry === null ? '' : `entry ${finding.entry}, `;
  item.append(': ', stored(finding.description), ' ');
  item.append(element('span', 'quiet', `(${entry}finding ${finding.id})`));
  if (finding.reason !== undefined) {
    const by = ['Acknowledged by ', stored(finding.user ?? ''), ` at ${utc(finding.at)}: `];
    item.append(element('div', '', by, stored(finding.reason)));
  }
  return item;
}

function titledList(id, title, items, draw) {
  if (!items.length) return [];
  const list = element('ul');
  list.id = id;
  return [element('h3', '', title), list, ...foldedList(list, items, LISTED_AT_FIRST, draw)];
}

/** What keeps the result from being green, as a headline and a sentence. */
function findDoubt({ digest, checkedWithKey, unsealed, unreadTables }) {
  if (digest === null) {
    return ['the trail is not sealed',
      'Nothing is sealed, so an altered or removed entry could go unnoticed.'];
  }
  if (!checkedWithKey) {
    return ['the seals were not checked with the key',
      'Without the key, forged seals could go unnoticed.'];
  }
  if (unreadTables) {
    return [`${counted(unreadTables, 'table')} could not be read`,
      'A change that was made there without an entry could go unnoticed.'];
  }
  return unsealed
    ? ['the trail is only partly sealed',
      `Not sealed yet, and so not protected: ${counted(unsealed, 'entry or event', 'entries or events')}.`]
    : null;
}

function drawVerification(result) {
  const { findingCount, findings, acknowledged, unchecked } = result;
  const doubt = findDoubt(result);
  const verdict = findingCount
    ? counted(findingCount, 'finding')
    : (acknowledged.length ? 'no open findings' : 'no findings') + (doubt ? `, but ${doubt[0]}` : '');
  const listed = findingCount > findings.length ? `The first ${number(findings.length)}` : 'Findings';
  const matches = result.digest === null ? ''
    : ` Entries and events that match their seals: ${number(result.sealed)}.`;
  const section = byId('verification');
  section.className = 'card ' + (findingCount ? 'failed' : doubt ? 'doubtful' : 'passed');
  section.replaceChildren(
    element('h2', '', `Verification: ${verdict}`),
    element('p', '',
      `The whole trail was verified at ${utc(result.verifiedAt)}. Its ` +
      `${counted(result.entries, 'entry was', 'entries were')} compared with the tables' present rows, ` +
      `except as listed under "Not checked".${matches} `,
      doubt?.[1]),
    element('p', 'quiet',
      'An entry is the record of one changed row. ' +
      'A seal is a fingerprint of a block of entries, made with a secret key and chained to the seal ' +
      'before it, so that nobody without the key can alter or remove a sealed entry unnoticed. ' +
      'The digest identifies the latest seal: give it to a later verification to show that nothing was cut off.'),
    ...titledList('findings', listed, findings, findingItem),
    ...titledList('acknowledged', 'Acknowledged', acknowledged, findingItem),
    ...titledList('unchecked', 'Not checked', unchecked, (note) => element('li', '', stored(note))));
}
