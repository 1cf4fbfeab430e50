// Creating and editing a board, beside the server's own preview of the type_id that it would give.

import { get, post, put, remove, route } from '../lib/api.js';
import { ask } from '../lib/dialog.js';
import { h } from '../lib/dom.js';
import { period } from '../lib/format.js';
import { icon } from '../lib/icons.js';
import { Latest, done, draw, link } from '../lib/live.js';
import { button, card, failure, field, form, heading, placeholder, valuesOf } from '../lib/widgets.js';
import { boardFields, edited, groups, nameField, ruleFields, textOf } from './board-fields.js';

const previewDelayMs = 150;
const sampleValue = '110000260';

const list = (name, values) => h('datalist', { id: name, key: name }, values.map((value) => h('option', { value })));

// The zones are many and never change, so they stay outside what is redrawn.
document.body.append(list('zones', ['UTC', ...Intl.supportedValuesOf('timeZone')]));

// boardFormView edits the board rankID, or makes a new one when that is empty.
export function boardFormView(rankID) {
  const title = rankID ? `Edit ${rankID}` : 'New board';
  let saved, typed, error, previewTimer;
  let rules = [];
  let nextRuleKey = 0;

  const keyed = (rule) => ({ key: `rule${nextRuleKey++}`, rule });

  const definition = () => (typed ? {
    ...edited(saved, boardFields, (name) => typed[name]),
    rules: rules.map(({ key, rule }) => edited(rule, ruleFields, (name) => typed[`${key}.${name}`] ?? '')),
  } : saved);

  const sampleOf = (name) => typed?.[`sample.${name}`] || sampleValue;

  const preview = new Latest(async () => {
    const board = definition();
    const dimensions = Object.fromEntries((board.dimensions ?? []).map((name) => [name, sampleOf(name)]));
    return { timezone: board.timezone, ...await post('preview', {}, { board, dimensions }) };
  });

  // The definition is read once, so that a refresh never changes the form under the operator's hands.
  const load = new Latest(async () => {
    if (saved) return;
    const { rank_id: _, ...board } = rankID ? await get(route`boards/${rankID}`) : {};
    saved = board;
    rules = (board.rules ?? []).map(keyed);
    preview.refresh();
  });

  const oninput = (event) => {
    typed = valuesOf(event.currentTarget);
    clearTimeout(previewTimer);
    previewTimer = setTimeout(() => preview.refresh(), previewDelayMs);
  };

  const changeRules = (changed) => (event) => {
    const element = event.currentTarget.form;
    rules = changed();
    draw();
    element.dispatchEvent(new Event('input'));
  };

  const save = async (values) => {
    typed = values;
    const target = rankID || values.rank_id.trim();
    try {
      if (!rankID) await refuseIfTaken(target);
      await put(route`boards/${target}`, {}, definition());
      location.hash = link(`boards/${target}`);
      done(`Saved ${target}.`);
    } catch (refusal) {
      error = refusal;
      draw();
    }
  };

  const ruleEditor = (entry, i) => h('fieldset.rule', { key: entry.key },
    h('legend', `Rule ${i + 1}`),
    h('div.fields', ruleFields.map((spec) => input(entry.rule, spec, `${entry.key}.`))),
    button('Remove', changeRules(() => rules.filter((other) => other !== entry)), { class: 'small', 'aria-label': `Remove rule ${i + 1}` }));

  const previewCard = () => card({ title: 'Preview', note: 'Where a write made now would land' },
    h('div.fields.single',
      [...new Set(definition().dimensions)].map((name) => field({ name: `sample.${name}`, label: `If ${name} is`, placeholder: sampleValue })),
      h('div', { 'aria-live': 'polite' }, failure(preview.error) || (preview.value && h('dl.facts',
        h('dt', 'type_id'), h('dd', h('output.type-id', preview.value.type_id)),
        h('dt', 'Period'), h('dd', period(preview.value, preview.value.timezone))))),
      failure(error),
      h('div.actions',
        h('button.button.primary', rankID ? 'Save changes' : 'Create board'),
        h('a.button', { href: link('boards') }, 'Cancel'))));

  const editor = (fleet) => form({ class: 'split', oninput }, save,
    h('div.stack',
      card({ title: 'Identity' }, h('div.fields',
        field({ name: 'rank_id', label: 'rank_id', value: rankID, required: true, readonly: Boolean(rankID), hint: 'Letters, digits and _ . -' }),
        input(saved, nameField))),
      groups.map((group) => card(group, h('div.fields', group.fields.map((spec) => input(saved, spec))))),
      card({
        title: 'Rules',
        note: 'An event scores by the first rule that matches. All but the type are CEL.',
        actions: button([icon('plus'), 'Add rule'], changeRules(() => [...rules, keyed({})]), { class: 'small' }),
      }, rules.length > 0 ? rules.map(ruleEditor) : placeholder('No rules: this board scores through the API only.'))),
    h('div.sticky', previewCard()),
    suggestions(fleet));

  return {
    title,
    sources: [load],
    render: (fleet) => [
      heading(title, rankID ? 'A change that would reinterpret stored scores is refused.' : 'Only the rank_id is required.',
        rankID !== '' && button('Delete board', () => askToDelete(rankID), { class: 'danger-text' })),
      failure(load.error),
      saved && editor(fleet),
    ],
  };
}

function input(definition, spec, prefix = '') {
  const { as: _, ...properties } = spec;
  return field({ ...properties, name: prefix + spec.name, value: textOf(definition, spec) });
}

function suggestions(fleet) {
  const stores = (kind) => fleet.stores.filter((store) => store.kind === kind).map((store) => store.name);
  return [
    list('periods', ['all', 'hour', 'day', 'week', 'month', 'quarter', 'year']),
    list('sql-stores', stores('sql')),
    list('redis-stores', stores('redis')),
  ];
}

// A PUT to an id that is in use would change that board.
async function refuseIfTaken(rankID) {
  const { boards } = await get('boards');
  if (boards.some((board) => board.rank_id === rankID)) throw new Error(`There is already a board ${rankID}. Choose another rank_id, or edit that one.`);
}

function askToDelete(rankID) {
  ask({
    title: `Delete ${rankID}?`,
    text: 'Its scores and their history go with it. This cannot be undone.',
    fields: () => field({ name: 'confirmation', label: 'Type the rank_id to confirm', required: true, wide: true }),
    verb: 'Delete board',
    danger: true,
    action: async ({ confirmation }) => {
      if (confirmation !== rankID) throw new Error(`That is not ${rankID}.`);
      await remove(route`boards/${rankID}`);
      location.hash = link('boards');
      done(`Deleted ${rankID}.`);
    },
  });
}
