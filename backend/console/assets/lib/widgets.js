// The pieces that every view is made of.

import { h } from './dom.js';
import { icon } from './icons.js';

export function heading(title, subtitle, ...actions) {
  return h('header.heading',
    h('div', h('h1', { tabindex: -1 }, title), subtitle && h('p', subtitle)),
    h('div.actions', actions));
}

export function card({ title, note, actions }, ...content) {
  return h('section.card', { key: title, 'aria-label': title },
    h('header', h('div', h('h2', title), note && h('p', note)), actions && h('div.actions', actions)),
    content);
}

// table takes columns of {title, cell(row), class}. A column with `hidden` has a title for screen readers only.
export function table({ columns, rows, key, empty, rowClass }) {
  if (rows.length === 0) return placeholder(empty);
  const title = (column) => h('th', { scope: 'col', class: column.class }, column.hidden ? h('span.hidden', column.title) : column.title);
  const line = (row, i) => h('tr', { key: key?.(row) ?? i, class: rowClass?.(row) },
    columns.map((column) => h('td', { class: column.class }, column.cell(row))));
  return h('div.scroller', h('table', h('thead', h('tr', columns.map(title))), h('tbody', rows.map(line))));
}

export const placeholder = (text) => h('p.placeholder', text);
export const failure = (error) => error && h('p.failure', { role: 'alert' }, icon('warning'), error.message);

// A tone is good, warn, bad or plain. It always comes with words, never as colour alone.
export const badge = (tone, text) => h('span.badge', { class: tone }, text);

// id shows a user's text, isolated so that right-to-left characters cannot reorder what is around it.
export const id = (text) => h('bdi.id', text);

export function dimensions(values) {
  const pairs = Object.entries(values ?? {}).sort(([a], [b]) => (a < b ? -1 : 1));
  return h('span.chips', pairs.map(([name, value]) => h('span.chip', h('span', name), h('bdi', value))));
}

export function meter(part, total, tone) {
  const share = total > 0 ? Math.min(Math.max(part / total, 0), 1) : 0;
  return h('span.meter', { class: tone, 'aria-hidden': 'true' }, h('span', { style: { width: `${(100 * share).toFixed(1)}%` } }));
}

export function button(content, onclick, properties = {}) {
  return h('button.button', { type: 'button', onclick, ...properties }, content);
}

// field is a labelled input, or a select when it has options of [value, label].
export function field({ label, hint, options, value = '', wide, ...properties }) {
  const control = options
    ? h('select', properties, options.map(([option, text]) => h('option', { value: option, selected: option === value }, text)))
    : h('input', { value, autocomplete: 'off', spellcheck: 'false', ...properties });
  return h('label.field', { key: properties.name, class: wide && 'wide' }, h('span', label), control, hint && h('small', hint));
}

// form hands its fields to submit, as an object of strings.
export function form(properties, submit, ...content) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit(valuesOf(event.currentTarget));
  };
  return h('form', { ...properties, onsubmit }, content);
}

export const valuesOf = (element) => Object.fromEntries(new FormData(element));

// pager steps through a list. previous and next are absent at its ends.
export function pager(label, previous, next) {
  const step = (name, title, action) => button(icon(name), action, { class: 'square', 'aria-label': title, 'aria-disabled': String(!action) });
  return h('div.pager', step('left', `Previous ${label}`, previous), step('right', `Next ${label}`, next));
}

// Cursors remembers the way back through a list whose pages each name the next.
export class Cursors {
  #trail = [];

  get current() { return this.#trail.at(-1); }

  pager(label, next, turned) {
    const turn = (change) => () => { change(); turned(); };
    const back = this.#trail.length > 0 ? turn(() => this.#trail.pop()) : null;
    const forward = next && next !== this.current ? turn(() => this.#trail.push(next)) : null;
    return (back || forward) && pager(label, back, forward);
  }
}
