// The first page: is anything broken, where are reads answered, and what is hot.

import { sparkline, stackedChart } from '../lib/chart.js';
import { h } from '../lib/dom.js';
import { bytes, clock, count, exact, percent, rate, span } from '../lib/format.js';
import { icon } from '../lib/icons.js';
import { draw, link, pins, subBoardLink } from '../lib/live.js';
import { badge, button, card, dimensions, id, meter, placeholder, table } from '../lib/widgets.js';
import { pinButton } from './pins.js';

const sources = { hot: 'Hot copy', redis: 'Redis', db: 'SQL', snapshot: 'Snapshot' };
const shortList = 6;
const staleCopyMs = 5000;

const total = (reads) => Object.keys(sources).reduce((sum, source) => sum + reads[source], 0);
const nameOf = (key) => `${key.rank_id} ${key.type_id}`;
const isTroubled = (sidecar) => sidecar.silent || sidecar.open_breakers.length > 0;

export function overviewView() {
  const expanded = new Set();
  let markedTime;
  let hotOrder = [];

  const mark = (time) => {
    markedTime = time;
    draw();
  };

  // The rows keep their places under the pointer, so that a click cannot pin another room than was meant.
  const steadied = (keys) => {
    const place = (key) => (hotOrder.includes(nameOf(key)) ? hotOrder.indexOf(nameOf(key)) : hotOrder.length);
    const rows = document.querySelector('tbody:hover td.pinning') ? keys.toSorted((a, b) => place(a) - place(b)) : keys;
    hotOrder = rows.map(nameOf);
    return rows;
  };

  // shortened is a card whose table shows its first rows until the operator asks for all.
  const shortened = (header, list) => {
    const isOpen = expanded.has(header.title);
    const toggle = () => {
      if (!expanded.delete(header.title)) expanded.add(header.title);
      draw();
    };
    const actions = list.rows.length > shortList && button(isOpen ? 'Show fewer' : `Show all ${list.rows.length}`, toggle, { class: 'small' });
    return card({ ...header, actions }, table({ ...list, rows: isOpen ? list.rows : list.rows.slice(0, shortList) }));
  };

  return {
    title: 'Overview',
    sources: [pins],
    render: (fleet) => [
      verdict(fleet),
      tiles(fleet),
      readsCard(fleet, markedTime, mark),
      shortened({ title: 'Hottest sub-boards', note: 'Held in memory, summed over the pods' }, hotKeyList(steadied(fleet.hotkeys))),
      shortened({ title: 'Sidecars', note: 'Those in trouble come first' }, sidecarList(fleet)),
      fleet.repairs.length > 0 && shortened({ title: 'Repairs under way', note: `${exact(fleet.repairs_pending)} to bring up to date in Redis` }, repairList(fleet)),
    ],
  };
}

function verdict({ faults, time }) {
  const isWell = faults.length === 0;
  return h('header.verdict', { class: isWell ? 'good' : 'bad' },
    h('span.seal', icon(isWell ? 'check' : 'warning')),
    h('div', { 'aria-live': 'polite' },
      h('h1', { tabindex: -1 }, isWell ? 'All is well' : `${count(faults.length, 'fault')} to look at`),
      isWell ? h('p', 'Every store answers, and no sidecar reports trouble.') : h('ul', faults.map((fault) => h('li', fault)))),
    h('span.live', `Updated ${clock(time)}`));
}

function tiles(fleet) {
  const tile = (label, tone, value, detail) => h('div.tile', { class: tone }, h('dt', label), h('dd.value', value), h('dd', detail));
  const storeTile = (label, kind) => {
    const stores = fleet.stores.filter((store) => store.kind === kind);
    const down = stores.filter((store) => !store.up).map((store) => store.name);
    const used = fleet.usage.stores.filter((use) => use.kind === kind).reduce((sum, use) => sum + use.bytes, 0);
    if (down.length === 0) return tile(label, 'good', 'Up', count(stores.length, 'store') + (used > 0 ? `, ${bytes(used)}` : ''));
    return tile(label, 'bad', down.length === stores.length ? 'Down' : `${down.length} of ${stores.length} down`, down.join(', '));
  };
  const [all, troubled] = [fleet.sidecars.length, fleet.sidecars.filter(isTroubled).length];
  const reads = fleet.reads_per_second;
  const holdsCopies = fleet.oldest_copy_ms > 0 || fleet.hotkeys.length > 0;
  return h('dl.tiles',
    storeTile('Redis', 'redis'),
    storeTile('SQL', 'sql'),
    all === 0
      ? tile('Sidecars', 'plain', 'None', 'none has reported')
      : tile('Sidecars', troubled > 0 ? 'warn' : 'good', `${all - troubled} of ${all}`, troubled > 0 ? `healthy, ${troubled} in trouble` : 'healthy'),
    holdsCopies
      ? tile('Oldest copy', fleet.oldest_copy_ms > staleCopyMs ? 'warn' : 'good', span(fleet.oldest_copy_ms), 'on any pod')
      : tile('Oldest copy', 'plain', 'None', 'no pod serves a copy'),
    tile('Reads a second', 'plain', rate(total(reads)), `${percent(reads.hot + reads.snapshot, total(reads))} from memory`));
}

function readsCard(fleet, markedTime, mark) {
  const samples = fleet.history ?? [];
  const marked = markedTime && samples.findLast((sample) => sample.time <= markedTime + 0.5);
  const reads = (marked || fleet).reads_per_second;
  const entry = ([source, label]) => h('div', { class: source },
    h('dt', label), h('dd', rate(reads[source]), h('small', percent(reads[source], total(reads)))));
  return card({
    title: 'Where reads were answered',
    note: `Reads a second, ${marked ? `at ${clock(marked.time)}` : 'over all sidecars'}`,
    actions: h('dl.legend', Object.entries(sources).map(entry)),
  }, samples.length < 2
    ? placeholder('Collecting the first samples…')
    : stackedChart({ samples, sources: Object.keys(sources), markedTime: marked?.time, mark }));
}

function hotKeyList(keys) {
  const name = (key) => [
    h('a', { href: subBoardLink(key.rank_id, key), title: key.type_id }, key.rank_id),
    dimensions(key.dimensions),
  ];
  return {
    rows: keys,
    key: nameOf,
    empty: 'Nothing is hot. A sub-board shows here once a pod reads it often, or when it is pinned.',
    columns: [
      { title: 'Sub-board', cell: name },
      { title: 'Last minute', class: 'trend', cell: (key) => sparkline(key.trend) },
      { title: 'Reads/s', class: 'number strong', cell: (key) => rate(key.reads_per_second) },
      { title: 'Members', class: 'number', cell: (key) => exact(key.members) },
      { title: 'Pods', class: 'number', cell: (key) => key.pods },
      { title: 'Copy age', class: 'number', cell: (key) => span(key.age_ms) },
      { title: 'Pin', class: 'end pinning', hidden: true, cell: (key) => key.dimensions && pinButton(key.rank_id, key.dimensions) },
    ],
  };
}

function sidecarList(fleet) {
  const state = (sidecar) => {
    if (sidecar.silent) return badge('bad', `Silent for ${span(sidecar.report_age_ms)}`);
    if (!isTroubled(sidecar)) return badge('good', 'Healthy');
    return sidecar.open_breakers.map((target) => badge('warn', `Avoiding ${target}`));
  };
  const memory = ({ memory_bytes: used, budget_bytes: budget }) => [meter(used, budget), `${bytes(used)} of ${bytes(budget)}`];
  return {
    rows: fleet.sidecars.toSorted((a, b) => isTroubled(b) - isTroubled(a)),
    key: (sidecar) => sidecar.id,
    empty: 'No sidecar has reported. Start one with sideboard proxy.',
    columns: [
      { title: 'Pod', cell: (sidecar) => id(sidecar.name) },
      { title: 'State', cell: state },
      { title: 'Reads/s', class: 'number strong', cell: (sidecar) => rate(total(sidecar.reads_per_second)) },
      { title: 'Hot', class: 'number', cell: (sidecar) => sidecar.hot_sub_boards },
      { title: 'Oldest copy', class: 'number', cell: (sidecar) => span(sidecar.oldest_copy_ms) },
      { title: 'Memory', class: 'gauge', cell: memory },
      { title: 'Up for', class: 'number', cell: (sidecar) => span(Math.max(fleet.time - sidecar.started_at, 0) * 1000) },
      { title: 'Version', class: 'end muted', cell: (sidecar) => sidecar.version },
    ],
  };
}

function repairList(fleet) {
  return {
    rows: fleet.repairs,
    columns: [
      { title: 'Board', cell: (repair) => h('a', { href: link(`boards/${repair.rank_id}`, { type_id: repair.type_id }) }, repair.rank_id) },
      { title: 'type_id', cell: (repair) => id(repair.type_id) },
    ],
  };
}
