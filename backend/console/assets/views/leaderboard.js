// One sub-board, live, with the ways to reach the board's other sub-boards and its members.

import { get, post, route } from '../lib/api.js';
import { ask, toast } from '../lib/dialog.js';
import { h } from '../lib/dom.js';
import { count, exact, period } from '../lib/format.js';
import { Latest, attempt, done, link, pins, refresh, subBoardLink } from '../lib/live.js';
import {
  Cursors, badge, button, card, dimensions, failure, field, form, heading, id, meter, pager, placeholder, table,
} from '../lib/widgets.js';
import { periodOf, scoringOf } from './boards.js';
import { askToLiftBan, showMember } from './member.js';
import { pinButton } from './pins.js';

const pageSize = 20;
const listSize = 8;

// leaderboardView shows the sub-board that query addresses, as it would a read. Without a query it follows the
// current period, and on a board with dimensions it starts at a sub-board that exists.
export function leaderboardView(rankID, query) {
  const [cursors, banCursors] = [new Cursors(), new Cursors()];
  let start = 1;

  const board = new Latest(async () => get(route`boards/${rankID}`));
  const bans = new Latest(async () => get(route`boards/${rankID}/bans`, { limit: listSize, after: banCursors.current }));
  const subBoards = new Latest(async () => get(route`boards/${rankID}/sub-boards`, { limit: listSize, after: cursors.current }));
  const range = new Latest(async () => {
    if (!board.value) await board.refresh();
    return isAddressed() ? get('rank/range', { ...query, rank_id: rankID, start, limit: pageSize }) : null;
  });

  const names = () => board.value?.dimensions ?? [];
  const isAddressed = () => board.value && ('type_id' in query || names().every((name) => name in query));
  const room = (source = query) => Object.fromEntries(names().map((name) => [name, source[name] ?? '']));
  const go = (address) => { location.hash = link(`boards/${rankID}`, address); };
  const member = (itemID) => showMember(board.value, range.value.type_id, itemID);

  const turnTo = (place) => () => {
    start = place;
    refresh();
  };

  const standings = (reply) => {
    const size = (item) => Math.abs(Number(item.score));
    const largest = Math.max(...reply.items.map(size));
    const name = (item) => [
      h('button.link', { type: 'button', onclick: () => member(item.item_id) }, id(item.item_id)),
      h('bdi.muted.nickname', nickname(item.meta)),
    ];
    return card({
      title: 'Standings',
      note: [`${count(reply.total, 'member')} · version ${exact(reply.version)} · `, id(reply.type_id)],
      actions: [
        reply.final && badge('plain', 'Settled'),
        form({}, (values) => member(values.item_id),
          h('input', { name: 'item_id', type: 'search', required: true, placeholder: 'Find a member', 'aria-label': 'Find a member by item_id' })),
        pager('places', start > 1 ? turnTo(start - pageSize) : null, start + pageSize <= reply.total ? turnTo(start + pageSize) : null),
      ],
    }, table({
      rows: reply.items,
      key: (item) => item.item_id,
      empty: 'Nobody has scored here.',
      columns: [
        { title: 'Rank', class: 'place', cell: (item) => h('span.rank', { class: item.rank <= 3 && `medal-${item.rank}` }, exact(item.rank)) },
        { title: 'Member', cell: name },
        { title: 'Share of the top score', class: 'bar', hidden: true, cell: (item) => meter(size(item), largest) },
        { title: 'Score', class: 'number strong', cell: (item) => exact(item.score) },
      ],
    }));
  };

  const picker = (reply) => {
    const step = (seconds) => () => go({ ...room(), timestamp: seconds });
    const hasPeriods = reply?.period_end > 0 && !('type_id' in query);
    return card({ title: 'Sub-board' }, form({ class: 'fields single' }, (values) => go({ ...room(values), ...pick(query, 'timestamp') }),
      names().map((name) => field({ name, label: name, value: query[name], required: true })),
      names().length > 0 && h('button.button', 'Show'),
      reply && h('div.period',
        h('span', period(reply, board.value.timezone)),
        hasPeriods && pager('period', step(reply.period_start - 1), step(reply.period_end))),
      reply && h('div.actions', !('type_id' in query) && pinButton(rankID, room()))));
  };

  const subBoardList = ({ sub_boards: list, next }) => card({ title: 'All sub-boards', actions: cursors.pager('sub-boards', next, refresh) },
    list.length === 0 ? placeholder('None has been written to.') : h('ul.list', list.map((entry) => h('li', { key: entry.type_id },
      h('a', { href: subBoardLink(rankID, entry), 'aria-current': entry.type_id === range.value?.type_id && 'true' },
        dimensions(entry.dimensions),
        h('span.second', `${period(entry, board.value.timezone)} · ${entry.archived ? 'archived' : count(entry.total, 'member')}`))))));

  const banList = ({ bans: list, next }) => card({ title: 'Banned', actions: banCursors.pager('bans', next, refresh) },
    h('ul.list', list.map(({ item_id: itemID }) => h('li.row', { key: itemID },
      id(itemID), button('Lift', () => askToLiftBan(rankID, itemID), { class: 'small', 'aria-label': `Lift the ban on ${itemID}` })))));

  const startAtKnownSubBoard = (fleet) => {
    const known = fleet.hotkeys.find((key) => key.rank_id === rankID && key.dimensions) ?? subBoards.value?.sub_boards[0];
    if (known) location.replace(link(`boards/${rankID}`, known.dimensions));
  };

  const render = (fleet) => {
    if (!board.value) return [heading(rankID), failure(board.error)];
    if (!isAddressed() && Object.keys(query).length === 0) startAtKnownSubBoard(fleet);
    return [
      heading(h('bdi', board.value.name || rankID), `${rankID} · ${periodOf(board.value)} · ${scoringOf(board.value)}`,
        range.error?.status === 410 ? restoreButton(rankID, query) : range.value && repairButtons(rankID, range.value.type_id),
        h('a.button', { href: link(`boards/${rankID}/edit`) }, 'Edit')),
      failure(range.error),
      h('div.split',
        h('div.stack', range.value
          ? standings(range.value)
          : card({ title: 'Standings' }, placeholder(isAddressed() ? 'Nothing to show yet.' : 'Give each dimension a value to see its standings.'))),
        h('div.stack',
          picker(range.value),
          (bans.value?.bans.length > 0 || banCursors.current) && banList(bans.value),
          subBoards.value && subBoardList(subBoards.value))),
    ];
  };

  return { title: rankID, sources: [range, subBoards, bans, pins], render };
}

const pick = (source, name) => (name in source ? { [name]: source[name] } : {});

function nickname(meta) {
  return [meta?.nickname, meta?.name].find((value) => typeof value === 'string');
}

function restoreButton(rankID, address) {
  const restore = async () => {
    let reply;
    do reply = await post(route`boards/${rankID}/restore`, address);
    while (!reply.done);
    done(`Restored ${count(reply.total, 'member')}.`);
  };
  const text = 'It is read back from the archive into SQL, exactly as it was.';
  return button('Restore', () => ask({ title: 'Restore this sub-board?', text, verb: 'Restore', action: restore }), { class: 'primary' });
}

function repairButtons(rankID, typeID) {
  const verify = attempt(async () => {
    const reply = await post(route`boards/${rankID}/verify`, { type_id: typeID });
    if (!reply.consistent) toast(`Redis differs from SQL: ${reply.detail}`, 'bad');
    else toast(reply.resident ? `Redis agrees with SQL on ${count(reply.members, 'member')}.` : `${reply.detail}.`);
  });
  const rebuild = () => ask({
    title: 'Rebuild this sub-board?',
    text: 'It is loaded into Redis afresh from SQL. Reads and writes go on meanwhile.',
    verb: 'Rebuild',
    action: async () => {
      const reply = await post(route`boards/${rankID}/rebuild`, { type_id: typeID });
      done(`Reloaded ${count(reply.members, 'member')}.`);
    },
  });
  return [button('Verify', verify), button('Rebuild', rebuild)];
}
