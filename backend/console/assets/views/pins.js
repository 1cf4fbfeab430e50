// Pins: their page, and the button that pins a room from wherever it is shown.

import { put, remove, route } from '../lib/api.js';
import { ask } from '../lib/dialog.js';
import { h } from '../lib/dom.js';
import { count, moment, span } from '../lib/format.js';
import { icon } from '../lib/icons.js';
import { attempt, boards, done, link, pins } from '../lib/live.js';
import { badge, button, card, dimensions, failure, field, heading, id, table } from '../lib/widgets.js';

export function pinsView() {
  const expiry = (pin, now) => (pin.expires_at
    ? h('span', { title: moment(pin.expires_at) }, `in ${span(Math.max(pin.expires_at - now, 0) * 1000)}`)
    : 'Never');
  const list = (fleet) => table({
    rows: pins.value,
    key: (pin) => pin.name,
    empty: 'There are no pins. Pin a room before a big stream starts, so that its first viewers are answered from memory.',
    columns: [
      { title: 'Name', cell: (pin) => id(pin.name) },
      { title: 'Room', cell: (pin) => dimensions(pin.dimensions) },
      { title: 'Boards', cell: (pin) => (pin.rank_id ? h('a', { href: link(`boards/${pin.rank_id}`) }, pin.rank_id) : 'All that match') },
      { title: 'State', cell: warmth },
      { title: 'Expires', cell: (pin) => expiry(pin, fleet.time) },
      { title: 'Unpin', class: 'end', hidden: true, cell: unpinButton },
    ],
  });
  return {
    title: 'Pins',
    sources: [pins, boards],
    render: (fleet) => [
      heading('Pins', 'A pin keeps a room’s boards in memory on every pod, in every period to come.',
        boards.value && button([icon('plus'), 'New pin'], askForPin, { class: 'primary' })),
      failure(pins.error),
      pins.value && card({ title: count(pins.value.length, 'pin') }, list(fleet)),
    ],
  };
}

function warmth({ pods, live_pods: live }) {
  return badge(live > 0 && pods === live ? 'good' : 'warn', `Warm on ${pods} of ${count(live, 'pod')}`);
}

function unpinButton(pin) {
  const confirm = () => ask({
    title: `Remove the pin ${pin.name}?`,
    text: 'Its sub-boards stay in memory only for as long as they are read often.',
    verb: 'Unpin',
    action: async () => {
      await remove(route`pins/${pin.name}`);
      done(`Unpinned ${pin.name}.`);
    },
  });
  return button('Unpin', confirm, { class: 'small', 'aria-label': `Unpin ${pin.name}` });
}

async function createPin(name, definition) {
  await put(route`pins/${name}`, {}, definition);
  done(`Pinned ${name}.`);
}

// pinButton pins every board of a sub-board's room in one click, or else shows the pin that already covers it.
export function pinButton(rankID, values = {}) {
  if (!pins.value) return null;
  const covers = (pin) => (pin.rank_id || rankID) === rankID
    && Object.entries(pin.dimensions ?? {}).every(([name, value]) => values[name] === value);
  const existing = pins.value.find(covers);
  if (existing) return [warmth(existing), unpinButton(existing)];
  const isRoom = Object.keys(values).length > 0;
  const name = unusedName(isRoom ? Object.entries(values).flat().join('-') : rankID);
  const pin = attempt(() => createPin(name, isRoom ? { dimensions: values } : { rank_id: rankID }));
  return button([icon('pin'), 'Pin'], pin, { class: 'small', 'aria-label': `Pin ${name}` });
}

// unusedName fits text to a pin's name without taking that of another pin, which a PUT would replace.
function unusedName(text) {
  const base = text.replace(/[^\w.-]+/g, '_').slice(0, 56);
  let name = base;
  for (let n = 2; isTaken(name); n++) name = `${base}-${n}`;
  return name;
}

const isTaken = (name) => pins.value?.some((pin) => pin.name === name);

function askForPin() {
  const names = [...new Set(boards.value.flatMap((board) => board.dimensions ?? []))].sort();
  const boardOptions = [['', 'All that match'], ...boards.value.map((board) => [board.rank_id, board.rank_id])];
  ask({
    title: 'New pin',
    text: 'Give the dimensions that name the room, and leave the others empty.',
    verb: 'Pin',
    fields: () => [
      field({ name: 'name', label: 'Name', required: true, placeholder: 'finals', wide: true }),
      names.map((name) => field({ name: `dimension.${name}`, label: name })),
      field({ name: 'rank_id', label: 'Boards', options: boardOptions }),
      field({ name: 'ttl', label: 'Expires after', placeholder: 'never, or 3h' }),
    ],
    action: (values) => {
      if (isTaken(values.name)) throw new Error(`There is already a pin named ${values.name}.`);
      const given = names.map((name) => [name, values[`dimension.${name}`]]).filter(([, value]) => value !== '');
      return createPin(values.name, { dimensions: Object.fromEntries(given), rank_id: values.rank_id || null, ttl: values.ttl || null });
    },
  });
}
