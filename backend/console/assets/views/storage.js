// What each store holds, and which boards fill it.

import { h } from '../lib/dom.js';
import { ago, bytes, exact, percent } from '../lib/format.js';
import { draw, link } from '../lib/live.js';
import { badge, button, card, heading, id, meter, table } from '../lib/widgets.js';

const kinds = { redis: 'Redis', sql: 'SQL' };
const nearlyFull = 0.85;

const filters = {
  All: () => true,
  Unused: (board) => board.unused,
  'No retention': (board) => board.no_retention,
};

export function storageView() {
  let chosen = 'All';
  const filterButton = (boards, [name, matches]) => {
    const choose = () => {
      chosen = name;
      draw();
    };
    return button(`${name} (${boards.filter(matches).length})`, choose, { class: 'small', 'aria-pressed': String(name === chosen) });
  };
  return {
    title: 'Storage',
    sources: [],
    render: ({ stores, usage, time }) => [
      heading('Storage', usage.measured_at > 0 ? `Measured ${ago(usage.measured_at, time)}.` : 'The first measurement is under way.'),
      card({ title: 'Stores' }, storeTable(stores, usage)),
      card({
        title: 'Boards',
        note: 'Largest first. A board’s bytes are estimates.',
        actions: Object.entries(filters).map((filter) => filterButton(usage.boards, filter)),
      }, boardTable(usage.boards.filter(filters[chosen]), time)),
    ],
  };
}

function storeTable(stores, usage) {
  const useOf = (store) => usage.stores.find((use) => use.kind === store.kind && use.name === store.name);
  const limit = ({ bytes: used, limit_bytes: most }) => (most > 0
    ? [meter(used, most, used / most > nearlyFull && 'warn'), `${percent(used, most)} of ${bytes(most)}`]
    : h('span.muted', 'None known'));
  return table({
    rows: stores.map((store) => ({ ...store, use: useOf(store) })),
    columns: [
      { title: 'Store', cell: (store) => [h('strong', kinds[store.kind]), ' ', id(store.name)] },
      { title: 'State', cell: (store) => (store.up ? badge('good', 'Up') : [badge('bad', 'Down'), h('span.second', store.error)]) },
      { title: 'Boards', class: 'number', cell: (store) => usage.boards.filter((board) => board[`${store.kind}_store`] === store.name).length },
      { title: 'Rows or keys', class: 'number', cell: ({ use }) => use && exact(use.rows) },
      { title: 'Size', class: 'number strong', cell: ({ use }) => use && bytes(use.bytes) },
      { title: 'Limit', class: 'gauge', cell: ({ use }) => use && limit(use) },
    ],
  });
}

function boardTable(boards, now) {
  const largest = Math.max(...boards.map((board) => board.bytes));
  const name = (board) => [
    h('a', { href: link(`boards/${board.rank_id}`) }, board.rank_id),
    h('span.second', `SQL ${board.sql_store}, Redis ${board.redis_store}`),
  ];
  const subBoards = (board) => [exact(board.sub_boards), board.archived > 0 && h('span.second', `${exact(board.archived)} archived`)];
  return table({
    rows: boards.toSorted((a, b) => b.bytes - a.bytes),
    key: (board) => board.rank_id,
    empty: 'No boards.',
    columns: [
      { title: 'Board', cell: name },
      { title: 'Sub-boards', class: 'number', cell: subBoards },
      { title: 'Rows', class: 'number', cell: (board) => exact(board.rows) },
      { title: 'In SQL', class: 'gauge', cell: (board) => [meter(board.bytes, largest), bytes(board.bytes)] },
      { title: 'In Redis', class: 'number', cell: (board) => bytes(board.redis_bytes) },
      { title: 'Last write', class: 'number', cell: (board) => (board.last_write > 0 ? ago(board.last_write, now) : 'Never') },
      { title: 'Notes', class: 'end', cell: (board) => [board.unused && badge('warn', 'Unused'), board.no_retention && badge('plain', 'No retention')] },
    ],
  });
}
