// The fields of a board's definition, and how each is written in a form and read back.
// The server checks them all: nothing here decides what is valid.

const list = {
  show: (names) => names.join(', '),
  read: (text) => text.split(/[\s,]+/).filter(Boolean),
};

const number = { read: (text) => (Number.isFinite(Number(text)) ? Number(text) : text) };

const time = {
  show: (value) => (typeof value === 'number' ? new Date(value * 1000).toISOString().replace('.000', '') : value),
  read: number.read,
};

export const groups = [
  {
    title: 'Sub-boards',
    note: 'How the board is split',
    fields: [
      { name: 'dimensions', label: 'Dimensions', placeholder: 'none, or: ruid, live_id', hint: 'One sub-board for each value.', as: list },
      { name: 'period', label: 'Period', placeholder: 'all', list: 'periods', hint: 'From hour to year, or a season such as 21d.' },
      { name: 'timezone', label: 'Time zone', placeholder: 'UTC', list: 'zones' },
      { name: 'day_start', label: 'The day starts at', placeholder: '00:00' },
      { name: 'start_time', label: 'Opens', placeholder: 'always', hint: 'Such as 2024-04-01T00:00:00+08:00.', as: time },
      { name: 'end_time', label: 'Closes', placeholder: 'never', as: time },
    ],
  },
  {
    title: 'Ranking',
    note: 'How writes become places',
    fields: [
      { name: 'operator', label: 'A write', options: [['sum', 'Adds to the score'], ['best', 'Counts if it is the best'], ['latest', 'Replaces the score']] },
      { name: 'order', label: 'First place has', options: [['desc', 'The highest score'], ['asc', 'The lowest score']] },
      { name: 'tie_break', label: 'A tie goes to', options: [['earliest', 'The earliest'], ['latest', 'The latest'], ['subscore', 'The higher subscore']] },
      { name: 'rank_style', label: 'Equal scores are ranked', options: [['ordinal', '1, 2, 3'], ['competition', '1, 1, 3']] },
      { name: 'max_ranked', label: 'Rank only the top', placeholder: 'everyone', as: number },
      { name: 'settle_after', label: 'Settle this long after a period', placeholder: 'never' },
      { name: 'carry_over.top', label: 'Carry over the top', placeholder: 'nobody', as: number },
      { name: 'carry_over.percent', label: 'Percent carried over', as: number },
    ],
  },
  {
    title: 'Storage',
    note: 'Where it is kept, and for how long',
    fields: [
      { name: 'retention', label: 'Archive sub-boards after', placeholder: 'never', hint: 'Such as 90d. The backend needs --archive.' },
      { name: 'ledger_retention', label: 'Archive writes after', placeholder: 'never' },
      { name: 'sql_store', label: 'SQL store', placeholder: 'default', list: 'sql-stores' },
      { name: 'redis_store', label: 'Redis store', placeholder: 'default', list: 'redis-stores' },
      { name: 'cache_ttl', label: 'Keep unused in Redis for', placeholder: '24h' },
      { name: 'score_shards', label: 'Score shards', placeholder: '1', as: number },
    ],
  },
];

export const nameField = { name: 'name', label: 'Name', placeholder: 'Monthly supporters' };

export const ruleFields = [
  { name: 'event', label: 'Event type', placeholder: 'gift', required: true },
  { name: 'when', label: 'When', placeholder: 'always, or: data.coins >= 100' },
  { name: 'item_id', label: 'Member', placeholder: 'data.uid', required: true },
  { name: 'score', label: 'Score', placeholder: 'data.coins', required: true },
  { name: 'subscore', label: 'Subscore', placeholder: 'none' },
  { name: 'meta', label: 'Meta', placeholder: 'none' },
];

export const boardFields = [nameField, ...groups.flatMap((group) => group.fields)];

// textOf is a field of a definition as its input shows it.
export function textOf(definition, { name, as }) {
  const value = name.split('.').reduce((parent, part) => parent?.[part], definition);
  return value === undefined || value === null ? '' : String(as?.show?.(value) ?? value);
}

// edited is definition with the changes typed into fields. What the operator left alone is kept as the server
// gave it, even where an input cannot hold it exactly, such as a time's microseconds or a rule's line breaks.
export function edited(definition, fields, typed) {
  const result = structuredClone(definition);
  for (const field of fields) {
    const text = typed(field.name);
    if (text === textOf(definition, field).replace(/[\r\n]/g, '')) continue;
    const [name, part] = field.name.split('.');
    const value = text.trim() === '' ? undefined : field.as?.read(text.trim()) ?? text.trim();
    result[name] = part ? { ...result[name], [part]: value } : value;
    if (part && Object.values(result[name]).every((other) => other === undefined)) delete result[name];
  }
  return result;
}
