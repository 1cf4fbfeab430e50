// The list of boards.

import { h } from '../lib/dom.js';
import { rate } from '../lib/format.js';
import { icon } from '../lib/icons.js';
import { boards, draw, link } from '../lib/live.js';
import { card, failure, heading, table } from '../lib/widgets.js';

const periods = { all: 'All time', hour: 'Hourly', day: 'Daily', week: 'Weekly', month: 'Monthly', quarter: 'Quarterly', year: 'Yearly' };
const operators = { sum: 'Sum of scores', best: 'Best score', latest: 'Latest score' };

export function periodOf({ period = 'all', timezone = 'UTC' }) {
  return period === 'all' ? periods.all : `${periods[period] ?? `Seasons of ${period}`}, ${timezone}`;
}

export function scoringOf({ operator = 'sum', order }) {
  return operators[operator] + (order === 'asc' ? ', lowest first' : '');
}

export function boardsView() {
  let filter = '';
  const oninput = (event) => {
    filter = event.currentTarget.value.toLowerCase();
    draw();
  };
  const list = (fleet) => {
    const hotKeys = Map.groupBy(fleet.hotkeys, (key) => key.rank_id);
    const hotReads = (board) => (hotKeys.get(board.rank_id) ?? []).reduce((sum, key) => sum + key.reads_per_second, 0);
    const edit = (board) => h('a.button.small', { href: link(`boards/${board.rank_id}/edit`), 'aria-label': `Edit ${board.rank_id}` }, 'Edit');
    return table({
      rows: boards.value.filter((board) => `${board.rank_id} ${board.name ?? ''}`.toLowerCase().includes(filter)),
      key: (board) => board.rank_id,
      empty: filter ? 'No board matches.' : 'There are no boards yet. A new one needs only an id.',
      columns: [
        { title: 'Board', cell: (board) => [h('a', { href: link(`boards/${board.rank_id}`) }, board.rank_id), h('bdi.second', board.name)] },
        { title: 'Dimensions', cell: (board) => h('span.chips', board.dimensions?.map((name) => h('span.chip', name))) },
        { title: 'Period', cell: periodOf },
        { title: 'Scoring', cell: scoringOf },
        { title: 'Rules', class: 'number', cell: (board) => board.rules?.length ?? 0 },
        { title: 'Hot reads/s', class: 'number strong', cell: (board) => rate(hotReads(board)) },
        { title: 'Edit', class: 'end', hidden: true, cell: edit },
      ],
    });
  };
  return {
    title: 'Boards',
    sources: [boards],
    render: (fleet) => [
      heading('Boards', 'A board has one sub-board for each period and each value of its dimensions.',
        h('a.button.primary', { href: link('boards//new') }, icon('plus'), 'New board')),
      failure(boards.error),
      boards.value && card({
        title: 'All boards',
        actions: h('input', { type: 'search', placeholder: 'Filter', 'aria-label': 'Filter the boards', oninput }),
      }, list(fleet)),
    ],
  };
}
