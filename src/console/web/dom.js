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
 * the focus, a scroll position or a click that has begun. An element with a `data-key` only ever
 * stands for that key, so a row's button never passes to another row.
 * @param {HTMLElement} parent
 * @param {Child[]} children
 */
export function update(parent, ...children) {
  const hadFocus = parent.contains(document.activeElement);
  patchChildren(parent, [...element("div", {}, ...children).childNodes]);

  if (hadFocus && !parent.contains(document.activeElement)) {
    focusOn(parent);
  }
}

/**
 * For a change of all that `parent` holds. The result gives the focus to the new control that has
 * the same name as the one that has it now, or else to `parent`.
 * @param {HTMLElement} parent
 */
export function rememberFocus(parent) {
  const focused = document.activeElement;
  const name = focused && parent.contains(focused) ? controlName(focused) : undefined;

  return () => {
    if (name !== undefined && document.activeElement === document.body) {
      const controls = [...parent.querySelectorAll("a, button, input, .button")];
      focusOn(controls.find((control) => controlName(control) === name) ?? parent);
    }
  };
}

/** @param {Element} control */
function controlName(control) {
  return keyOf(control) ?? control.ariaLabel ?? control.textContent;
}

/** @param {Element} target */
function focusOn(target) {
  if (target instanceof HTMLElement) {
    if (target.tabIndex < 0) {
      target.tabIndex = -1; // Unlike the default, the attribute lets it take the focus.
    }
    target.focus({ preventScroll: true });
  }
}

/** @param {Node} node */
function keyOf(node) {
  return node instanceof HTMLElement ? node.dataset.key : undefined;
}

/**
 * @param {Node} parent
 * @param {ChildNode[]} wanted
 */
function patchChildren(parent, wanted) {
  const wantedKeys = new Set(wanted.map(keyOf));
  [...parent.childNodes]
    .filter((child) => !wantedKeys.has(keyOf(child)))
    .forEach((gone) => gone.remove());

  wanted.forEach((child, index) => {
    const rest = [...parent.childNodes].slice(index);
    const match = rest.find((current) => keyOf(current) === keyOf(child));
    if (match === undefined || match !== rest[0]) {
      parent.insertBefore(match ?? child, rest[0] ?? null);
    }
    if (match) {
      patchNode(match, child);
    }
  });
  [...parent.childNodes].slice(wanted.length).forEach((surplus) => surplus.remove());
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
  current.onsubmit = wanted.onsubmit;
  patchChildren(current, [...wanted.childNodes]);
}
