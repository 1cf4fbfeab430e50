// Views describe the page with h() on every refresh, and patch() carries the differences into the live page, so
// that focus, selection and half-typed input survive. A string only ever becomes a text node or an attribute.

const svgTags = new Set(['svg', 'path', 'line']);

// h('td.number', {title}, child, …) makes an element. The properties are optional. A `key` ties the element to
// its successor in the next render, and a handler must reach elements through its event, not through a closure.
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split('.');
  const element = svgTags.has(tag)
    ? document.createElementNS('http://www.w3.org/2000/svg', tag)
    : document.createElement(tag);
  const properties = children[0]?.constructor === Object ? children.shift() : {};
  element.handlers = {};
  for (const [name, value] of Object.entries(properties)) {
    if (name === 'key') element.key = value;
    else if (name === 'class') classes.push(value);
    else if (name === 'style') Object.assign(element.style, value);
    else if (name.startsWith('on')) element[name] = element.handlers[name] = value;
    else if (isShown(value)) element.setAttribute(name, value === true ? '' : value);
  }
  if (classes.some(Boolean)) element.setAttribute('class', classes.filter(Boolean).join(' '));
  element.append(...children.flat(Infinity).filter(isShown));
  return element;
}

function isShown(value) {
  return value !== null && value !== undefined && value !== false;
}

// patch makes the children of parent the same as wanted, reusing the nodes that are there.
export function patch(parent, wanted) {
  const spare = Map.groupBy(parent.childNodes, identity);
  const nodes = [wanted].flat(Infinity).filter(isShown).map((node) => {
    const live = spare.get(identity(node))?.shift();
    return live ? update(live, node) : node;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  const focused = document.activeElement;
  nodes.forEach((node, i) => {
    if (parent.childNodes[i] !== node) parent.insertBefore(node, parent.childNodes[i] ?? null);
  });
  // Moving a row takes the focus from it.
  if (focused !== document.activeElement && focused?.isConnected) focused.focus({ preventScroll: true });
}

function identity(node) {
  return `${node.nodeName} ${node.key ?? ''}`;
}

function update(live, node) {
  if (node.nodeType === Node.TEXT_NODE) {
    if (live.data !== node.data) live.data = node.data;
    return live;
  }
  for (const name of new Set([...live.getAttributeNames(), ...node.getAttributeNames()])) {
    const value = node.getAttribute(name);
    if (live.getAttribute(name) === value) continue;
    if (name === 'style') live.style.cssText = node.style.cssText;
    else if (value === null) live.removeAttribute(name);
    else live.setAttribute(name, value);
  }
  for (const name of Object.keys({ ...live.handlers, ...node.handlers })) live[name] = node.handlers[name] ?? null;
  live.handlers = node.handlers;
  patch(live, [...node.childNodes]);
  return live;
}
