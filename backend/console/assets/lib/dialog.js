// Dialogs and notices. The browser's own <dialog> keeps the focus inside, closes on Escape and hands the focus back.

import { h, patch } from './dom.js';
import { icon } from './icons.js';
import { button, failure, form } from './widgets.js';

const toastMs = { good: 4000, bad: 10_000 };

export function toast(text, tone = 'good') {
  const notice = h('p.toast', { class: tone }, icon(tone === 'good' ? 'check' : 'warning'), text);
  document.getElementById('toasts').append(notice);
  setTimeout(() => notice.remove(), toastMs[tone]);
}

// open shows a dialog with what render() returns, and again on each draw().
export function open(className, title, render) {
  const element = h('dialog', { class: className, 'aria-label': title, onclose: () => element.remove() });
  const dialog = {
    close: () => element.close(),
    draw: () => patch(element, render(dialog)),
  };
  dialog.draw();
  document.body.append(element);
  element.showModal();
  return dialog;
}

export function dialogHeader(dialog, title) {
  return h('header', h('h2', title), button(icon('close'), dialog.close, { class: 'square quiet', 'aria-label': 'Close' }));
}

// ask runs action with the dialog's fields once the operator agrees. A refusal is shown in the dialog, which
// stays open with what was typed. Where there is nothing to type, a stray Enter cancels a dangerous action.
export function ask({ title, text, fields, verb, danger, action }) {
  let error, busy;
  const submit = async (dialog, values) => {
    if (busy) return;
    busy = true;
    try {
      await action(values);
      dialog.close();
    } catch (refusal) {
      error = refusal;
    }
    busy = false;
    dialog.draw();
  };
  open('prompt', title, (dialog) => form({}, (values) => submit(dialog, values),
    h('h2', title),
    h('p', text),
    fields && h('div.fields', fields()),
    failure(error),
    h('footer.actions',
      button('Cancel', dialog.close),
      h('button.button', { class: danger ? 'danger' : 'primary' }, verb))));
}
