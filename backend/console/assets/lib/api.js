// Calls to /admin/, with the operator's token. The token lasts as long as the browser's tab.

const tokenKey = 'sideboard-admin-token';
const readTimeoutMs = 10_000;

export const session = {
  get token() { return sessionStorage.getItem(tokenKey) ?? ''; },
  set token(value) { sessionStorage.setItem(tokenKey, value); },
};

// Problem is a refusal by the server. Its status is 0 when nothing answered.
export class Problem extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

// route`boards/${name}` escapes each name as one segment of a path. Members' ids go in the query instead.
export function route(parts, ...names) {
  return String.raw(parts, ...names.map((name) => {
    // A browser folds these away however they are escaped, and the call would land on another route.
    if (name === '.' || name === '..') throw new Problem(400, `“${name}” cannot be a name.`);
    return encodeURIComponent(name);
  }));
}

export const get = (path, query) => call('GET', path, query);
export const put = (path, query, body) => call('PUT', path, query, body);
export const post = (path, query, body) => call('POST', path, query, body);
export const remove = (path, query) => call('DELETE', path, query);

async function call(method, path, query = {}, body) {
  const url = new URL(`../admin/${path}`, document.baseURI);
  url.search = new URLSearchParams(Object.entries(query).filter(([, value]) => (value ?? '') !== ''));
  let response, text;
  try {
    response = await fetch(url, {
      method,
      cache: 'no-store',
      headers: session.token ? { Authorization: `Bearer ${session.token}` } : {},
      body: body && JSON.stringify(body),
      signal: method === 'GET' ? AbortSignal.timeout(readTimeoutMs) : undefined,
    });
    text = await response.text();
  } catch {
    throw new Problem(0, method === 'GET' ? 'The server does not answer.' : 'The server did not answer, so the change may or may not be made.');
  }
  const reply = response.headers.get('Content-Type')?.includes('json') && text ? parseExactly(text) : null;
  if (!response.ok) throw new Problem(response.status, reply?.detail ?? `The server answered ${response.status}.`);
  return reply;
}

// parseExactly reads an integer that a double would round as a string of its digits.
function parseExactly(text) {
  const stringOrNumber = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
  return JSON.parse(text.replace(stringOrNumber, (token) => (/^-?\d{16,}$/.test(token) ? `"${token}"` : token)));
}
