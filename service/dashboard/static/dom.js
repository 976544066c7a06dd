// Text reaches the page only through these, as textContent, so a part id such as <b>x</b> stays text.

export const byId = (id) => document.getElementById(id);

export function setText(id, text) {
  const node = byId(id);
  // Writing the same text again would drop the operator's selection.
  if (node.textContent !== text) node.textContent = text;
}

export function label(tag, className, text) {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

export function group(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}
