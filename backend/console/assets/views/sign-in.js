import { session } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { refresh } from '../lib/live.js';
import { failure, field, form } from '../lib/widgets.js';

export function signIn() {
  const submit = ({ token }) => {
    session.token = token.trim();
    refresh();
  };
  return h('main.sign-in', { key: 'sign-in' },
    form({ class: 'card' }, submit,
      h('img', { src: 'icon.svg', alt: '' }),
      h('h1', 'Sideboard console'),
      field({
        name: 'token', label: 'Admin token', type: 'password', required: true, autofocus: true,
        pattern: '[ -~]+', title: 'A token is plain ASCII.',
        hint: 'The backend’s --admin-token. It is kept in this tab only.',
      }),
      session.token !== '' && failure({ message: 'That is not the admin token.' }),
      h('button.button.primary', 'Sign in')));
}
