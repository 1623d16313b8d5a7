// Changes kept in the browser, where they outlive the tab and every tab finds them.

function storage() {
  try {
    return localStorage ?? {};
  } catch {
    return {};
  }
}

export class Shelf {
  #kept = storage();
  #prefix;

  constructor(name) {
    this.#prefix = `volclass ${name} `;
  }

  // A page's later change to a field takes the place of its earlier one.
  static keyOf = ({ name, revision }) => `${name} ${revision.split(".")[0]}`;

  put(change) {
    const key = this.#prefix + Shelf.keyOf(change);
    try {
      this.#kept[key] = JSON.stringify(change);
    } catch {
      // The browser's storage is full, so from here on they last as long as the page.
      this.#kept = { ...this.#kept, [key]: JSON.stringify(change) };
    }
  }

  // Whether it was there.
  take(change) {
    const key = this.#prefix + Shelf.keyOf(change);
    return this.#read(key)?.revision === change.revision && delete this.#kept[key];
  }

  all() {
    const keys = Object.keys(this.#kept).filter((key) => key.startsWith(this.#prefix));
    return keys.sort().map((key) => this.#read(key)).filter(Boolean);
  }

  #read(key) {
    return JSON.parse(this.#kept[key] ?? "null");
  }
}
