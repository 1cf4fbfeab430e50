// A member's drawer: their place, the writes behind their total, and the ways to put it right.

import { get, put, remove, route } from '../lib/api.js';
import { ask, dialogHeader, open } from '../lib/dialog.js';
import { h } from '../lib/dom.js';
import { count, exact, moment } from '../lib/format.js';
import { Latest, done } from '../lib/live.js';
import { Cursors, badge, button, card, failure, field, id, placeholder, table } from '../lib/widgets.js';

const pageSize = 50;
const kinds = { score: 'Score', carry_over: 'Carry-over', correction: 'Correction', removal: 'Removal' };

// showMember acts on typeID, the sub-board that was on screen, even if a new period begins meanwhile.
export function showMember(board, typeID, itemID) {
  const rankID = board.rank_id;
  const address = { type_id: typeID, item_id: itemID };
  const path = route`boards/${rankID}/members/-`;
  const cursors = new Cursors();

  const member = new Latest(async () => {
    const [position, history] = await Promise.all([
      get('rank/position', { ...address, rank_id: rankID, around: 0 }),
      get(`${path}/history`, { ...address, newest_first: true, limit: pageSize, after: cursors.current }),
    ]);
    return { position, history };
  });
  const reload = () => member.refresh().then(drawer.draw);
  const changed = (message) => {
    done(message);
    reload();
  };

  const correct = (current) => ask({
    title: 'Correct the score',
    text: ['The total of ', id(itemID), ' on this sub-board becomes exactly this. The correction stays in their history.'],
    fields: () => field({ name: 'score', label: 'Score', value: current, required: true, wide: true }),
    verb: 'Correct',
    action: async ({ score }) => {
      await put(path, address, { score: score.trim() });
      changed('The score is corrected.');
    },
  });

  const drop = () => ask({
    title: 'Remove this member?',
    text: [id(itemID), ' loses their score on this sub-board, and starts afresh with their next write.'],
    verb: 'Remove',
    danger: true,
    action: async () => {
      await remove(path, address);
      changed('The member is removed.');
    },
  });

  const ban = () => ask({
    title: 'Ban this member?',
    text: [id(itemID), ` is hidden from every unsettled sub-board of ${rankID}. Their writes still count, so lifting the ban restores their score.`],
    verb: 'Ban',
    danger: true,
    action: async () => {
      await put(route`boards/${rankID}/bans/-`, { item_id: itemID });
      changed('The member is banned.');
    },
  });

  const details = ({ position, history }) => {
    const { score, banned: isBanned } = history;
    const { item, to_overtake: gap } = position;
    const figure = (label, value) => h('div.tile', h('dt', label), h('dd.value', (value ?? null) === null ? '–' : exact(value)));
    return [
      h('dl.tiles', figure('Rank', item?.rank), figure('Score', score), figure('To overtake', gap)),
      h('div.actions',
        !position.final && [button('Correct score', () => correct(score)), score !== null && button('Remove', drop, { class: 'danger-text' })],
        isBanned ? button('Lift ban', () => askToLiftBan(rankID, itemID, reload)) : button('Ban', ban, { class: 'danger-text' }),
        isBanned && badge('bad', 'Banned'),
        position.final && badge('plain', 'Settled')),
      card({ title: 'History', note: `Newest first. Times are in ${board.timezone ?? 'UTC'}`, actions: cursors.pager('writes', history.next, reload) },
        historyTable(history.writes, board.timezone ?? 'UTC'),
        history.archived && !history.next && placeholder(
          `Before these came ${count(history.archived.writes, 'archived write')}, which gave a score of ${exact(history.archived.score)}.`)),
    ];
  };

  const drawer = open('drawer', `Member ${itemID}`, (dialog) => h('div.stack',
    dialogHeader(dialog, id(itemID)), failure(member.error), member.value && details(member.value)));
  reload();
}

function historyTable(writes, timezone) {
  return table({
    rows: writes,
    empty: 'This member has no writes on this sub-board.',
    rowClass: (write) => write.revoked && 'revoked',
    columns: [
      { title: 'Time', class: 'nowrap', cell: (write) => moment(write.timestamp, timezone) },
      { title: 'Kind', cell: (write) => (write.revoked ? badge('warn', 'Revoked') : kinds[write.kind] ?? write.kind) },
      { title: 'Key', cell: (write) => [id(write.idempotency_key), h('bdi.second', write.source)] },
      { title: 'Score', class: 'number strong', cell: (write) => write.kind !== 'removal' && exact(write.score) },
    ],
  });
}

export function askToLiftBan(rankID, itemID, lifted) {
  ask({
    title: 'Lift the ban?',
    text: [id(itemID), ' returns with all that they have scored, during the ban too.'],
    verb: 'Lift ban',
    action: async () => {
      await remove(route`boards/${rankID}/bans/-`, { item_id: itemID });
      done('The ban is lifted.');
      lifted?.();
    },
  });
}
