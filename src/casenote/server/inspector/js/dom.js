// Elements are built only here. A string always becomes a text node, so stored text can never be markup.

export const h = (name, attributes, ...children) => build(name, attributes, children, (tag) => document.createElement(tag));

export const svg = (name, attributes, ...children) =>
  build(name, attributes, children, (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));

/** Replace an element's children. Arrays are flattened, and empty values are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

// `name` is a tag with its classes, such as "p.muted.small".
function build(name, attributes, children, create) {
  const [tag, ...classes] = name.split(".");
  const element = create(tag);
  if (classes.length) element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes ?? {})) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(key, value === true ? "" : value);
  }
  return fill(element, children);
}
