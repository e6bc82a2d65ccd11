// Makes nodes. Stored text only ever becomes a text node: nothing here parses markup.

const INVISIBLE =
  /((?! )[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}\p{Noncharacter_Code_Point}])/u;
const CHARACTER_NAMES = new Map([['\n', 'LF'], ['\r', 'CR'], ['\t', 'TAB']]);
const LONGEST_AT_FIRST = 1000;
const LONGEST_AT_A_CLICK = 100000;

// While the page is being printed, nothing is folded away.
let printing = false;

const byId = (id) => document.getElementById(id);
const number = (n) => n.toLocaleString('en-US');
const counted = (n, one, many = one + 's') => `${number(n)} ${n === 1 ? one : many}`;
const utc = (iso) => iso.replace('T', ' ').replace('Z', ' UTC');
const kindInWords = (kind) =>
  kind === 'DDL' ? kind : kind[0] + kind.slice(1).toLowerCase().replaceAll('_', ' ');

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.flat().filter((child) => child != null));
  return node;
}

function button(className, label, action) {
  const node = element('button', className, label);
  node.type = 'button';
  node.addEventListener('click', action);
  return node;
}

/** Draws the first items into the list, and returns the button for the rest, if there are any. */
function foldedList(list, items, atFirst, draw) {
  const rest = printing ? [] : items.slice(atFirst);
  const append = (some) => some.forEach((item) => list.append(draw(item)));
  append(items.slice(0, items.length - rest.length));
  const more = button('more', `\u2026 ${number(rest.length)} more`, () => {
    append(rest);
    more.remove();
  });
  return rest.length ? [more] : [];
}

function characterName(character) {
  const hex = character.codePointAt(0).toString(16).toUpperCase();
  return CHARACTER_NAMES.get(character) ?? 'U+' + hex.padStart(4, '0');
}

/** Stored text, with a badge for each invisible character. A long one unfolds on request. */
function stored(text, className = '') {
  const node = element('bdi', ('stored ' + className).trim());
  let start = 0;
  let end = text.length;
  while (text[start] === ' ') start++;
  while (end > start && text[end - 1] === ' ') end--;
  const spaces = (n) => n > 0 && node.append(element('span', 'char', counted(n, 'space')));
  const unfold = (length) => {
    let stop = Math.min(end, start + length);
    if (text.codePointAt(stop - 1) > 0xffff) stop++;
    text.slice(start, stop).split(INVISIBLE).forEach((part, i) => {
      node.append(i % 2 ? element('span', 'char', characterName(part)) : part);
      if (part === '\n') node.append(element('br'));
    });
    start = stop;
    if (start >= end) {
      spaces(text.length - end);
      return;
    }
    node.append(button('more', `\u2026 ${counted(end - start, 'more character')}`, (event) => {
      event.currentTarget.remove();
      unfold(LONGEST_AT_A_CLICK);
    }));
  };
  spaces(start);
  unfold(printing ? text.length : LONGEST_AT_FIRST);
  return node;
}

/** Stored text for a menu, which can hold no badges and would drop extra spaces. */
function plain(text) {
  return text
    .split(INVISIBLE)
    .map((part, i) => (i % 2 ? `\u27e8${characterName(part)}\u27e9` : part))
    .join('')
    .replace(/^ | $| (?= )/g, '\u2423');
}

/** A row's key, without the brackets of its JSON array. */
function rowKey(json) {
  return stored(json.replace(/^\[(.*)\]$/s, '$1'), 'literal');
}
