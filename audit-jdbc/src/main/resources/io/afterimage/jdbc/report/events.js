// Draws the events: who erased, purged, paused or reconfigured.

const EVENTS_AT_FIRST = 10;

function eventRow(event) {
  return element('tr', '',
    element('td', '', utc(event.at), element('div', 'quiet', `${kindInWords(event.kind)}, event ${event.id}`)),
    element('td', '', stored(event.user)),
    element('td', '', stored(event.description)),
    element('td', '', event.reason === null ? null : stored(event.reason)));
}

/** `shown` are those that the search has found, the newest first. */
function drawEvents(shown, total, leftOut) {
  const notes = Object.entries(leftOut).map(([kind, count]) => element('p', 'notice',
    `This report leaves out ${counted(count, 'later event')} of the kind ${kind}. ` +
    'The command afterimage events lists them all.'));
  const head = ['When', 'Who', 'What', 'Reason'].map((title) => element('th', '', title));
  const body = element('tbody');
  const more = foldedList(body, shown, EVENTS_AT_FIRST, eventRow);
  byId('event-list').replaceChildren(
    element('p', '', counted(shown.length, 'event'),
      shown.length < total ? `, of ${number(total)} in this report` : null),
    ...notes,
    ...(shown.length ? [element('table', '', element('thead', '', element('tr', '', head)), body)] : []),
    ...more);
}
