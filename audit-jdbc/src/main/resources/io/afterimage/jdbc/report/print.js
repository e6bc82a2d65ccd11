// Chooses what goes on paper.

// About a thousand sheets, which the browser must lay out all at once.
const MOST_PRINTED = 5000;

const changesIn = (pages) => pages.flat().reduce((sum, part) => sum + part.to - part.from, 0);

/** All pages if they fit, or else as many as fit from the current one on, with a note that says so. */
function choosePrinted(pages, current) {
  const total = changesIn(pages);
  if (total <= MOST_PRINTED) return { parts: joinParts(pages), note: '' };
  let end = current;
  while (end < pages.length && changesIn(pages.slice(current - 1, end + 1)) <= MOST_PRINTED) end++;
  const printed = pages.slice(current - 1, end);
  const before = changesIn(pages.slice(0, current - 1));
  return {
    parts: joinParts(printed),
    note: `This printout is incomplete. It has the changes ${number(before + 1)} to ` +
      `${number(before + changesIn(printed))} of ${number(total)}. ` +
      `For others, turn to page ${number(end < pages.length ? end + 1 : 1)} on the screen and print again.`,
  };
}

/** On paper, a transaction that the screen splits into pages is one again. */
function joinParts(pages) {
  const parts = [];
  for (const part of pages.flat()) {
    if (parts.at(-1)?.entries === part.entries) parts.at(-1).to = part.to;
    else parts.push({ ...part });
  }
  return parts;
}

/** Gives each sheet a footer. Escaped, the text cannot leave its CSS string. */
function setFooter(text) {
  document.documentElement.style.setProperty('--footer', `"${CSS.escape(plain(text))}"`);
}
