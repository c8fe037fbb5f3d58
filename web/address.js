// The address holds all that a view shows, so that it can be shared: `#/flow?project=…&target=…&file=…&line=…`.

/** @typedef {Record<string, string | number | null | undefined>} Changes An empty value removes its parameter. */

/** The parameters of the source panel, which any view may have. */
const OF_SOURCE = { file: null, line: null, last: null };

let shown = "";

export function current() {
  const [, view = "", query = ""] = /^#\/([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return { view, params: new URLSearchParams(query) };
}

/**
 * The address of a view of the current project.
 * @param {string} view
 * @param {Changes} [params]
 */
export function to(view, params = {}) {
  return written(view, new URLSearchParams(), { project: current().params.get("project"), ...params });
}

/**
 * The current address with some parameters changed.
 * @param {Changes} changes
 */
export function changed(changes) {
  const { view, params } = current();
  return written(view, params, changes);
}

export function withoutSource() {
  return changed(OF_SOURCE);
}

/**
 * Records what a view has changed by itself, such as a filter.
 * @param {Changes} changes
 */
export function remember(changes) {
  history.replaceState(null, "", changed(changes));
  shown = withoutSource();
}

/**
 * Calls `show` now and whenever the address changes, and tells it whether more than the source panel has.
 * @param {(isNewView: boolean) => void} show
 */
export function watch(show) {
  const follow = () => {
    const before = shown;
    shown = withoutSource();
    show(shown !== before);
  };
  addEventListener("hashchange", follow);
  follow();
}

/**
 * @param {string} view
 * @param {URLSearchParams} params
 * @param {Changes} changes
 */
function written(view, params, changes) {
  for (const [name, value] of Object.entries(changes)) {
    if (value) params.set(name, String(value));
    else params.delete(name);
  }
  const query = String(params).replaceAll("%2F", "/");
  return `#/${view}${query && "?"}${query}`;
}
