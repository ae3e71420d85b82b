// Builds and updates elements. A string only ever becomes a text node, never markup.

/** @typedef {Node | string | false | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {Child[]} children Those that are false or undefined are left out.
 */
export function element(tag, attributes = {}, ...children) {
  const created = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    created.setAttribute(name, value);
  }
  created.append(...children.filter((child) => child !== false && child !== undefined));
  return created;
}

/**
 * A `div` of the given classes.
 * @param {string} classes
 * @param {Child[]} children
 */
export function box(classes, ...children) {
  return element("div", { class: classes }, ...children);
}

/**
 * An element that index.html has.
 * @template {Element} Kind
 * @param {string} selector
 * @param {new () => Kind} kind
 */
export function find(selector, kind) {
  const found = document.querySelector(selector);
  if (!(found instanceof kind)) {
    throw new Error(`the page has no ${selector}`);
  }
  return found;
}

/**
 * Gives `parent` these children by changing those that it has, so that a refresh doesn't take away
 * the focus, a scroll position or a click that has begun.
 * @param {Node} parent
 * @param {Child[]} children
 */
export function update(parent, ...children) {
  const wanted = [...element("div", {}, ...children).childNodes];
  const current = [...parent.childNodes];

  current.slice(wanted.length).forEach((surplus) => surplus.remove());
  wanted.forEach((child, index) => {
    if (index < current.length) {
      patchNode(current[index], child);
    } else {
      parent.appendChild(child);
    }
  });
}

/**
 * @param {ChildNode} current
 * @param {ChildNode} wanted
 */
function patchNode(current, wanted) {
  const isSameKind = current.nodeName === wanted.nodeName;
  if (!(isSameKind && current instanceof HTMLElement && wanted instanceof HTMLElement)) {
    if (!current.isEqualNode(wanted)) {
      current.replaceWith(wanted);
    }
    return;
  }

  for (const name of new Set([...current.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (value === null) {
      current.removeAttribute(name);
    } else if (value !== current.getAttribute(name)) {
      current.setAttribute(name, value);
    }
  }
  current.onclick = wanted.onclick;
  update(current, ...wanted.childNodes);
}
