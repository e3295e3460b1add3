/* What is filtered, chosen and zoomed. It is kept after the URL's #, so a view can be sent as a
 * link, and Back returns to the one before. */
/* exported state */
"use strict";

/* Browsers ignore a page that rewrites its URL as fast as a key repeats. */
const URL_DELAY_MS = 150;

const state = {
  values: new URLSearchParams(),
  timer: null,

  get: name => state.values.get(name),
  /* The item at the index that the value gives. Undefined for none, and for a link gone wrong. */
  item: (name, items) => /^\d+$/.test(state.get(name)) ? items[state.get(name)] : undefined,

  /* A value of null or "" is removed. This changes the history's present entry. */
  amend(changes) {
    state.assign(changes);
    state.timer = state.timer || setTimeout(() => state.write("replaceState"), URL_DELAY_MS);
  },

  /* Likewise, as a new entry. */
  advance(changes) {
    state.write("replaceState");
    state.assign(changes);
    state.write("pushState");
  },

  assign(changes) {
    for (const [name, value] of Object.entries(changes)) {
      if (value === null || value === "") {
        state.values.delete(name);
      } else {
        state.values.set(name, value);
      }
    }
  },

  cancelWrite() {
    clearTimeout(state.timer);
    state.timer = null;
  },

  write(method) {
    state.cancelWrite();
    try {
      if (state.values.toString() !== location.hash.slice(1)) {
        history[method](null, "", `#${state.values}`);
      }
    } catch (refusal) {
      /* A viewer's sandbox may allow no URL. The page works without one. */
    }
  },

  /* Calls show() now, and whenever the reader changes the URL. */
  follow(show) {
    const read = () => {
      state.cancelWrite();
      state.values = new URLSearchParams(location.hash.slice(1));
      show();
    };
    addEventListener("popstate", read);
    read();
  },
};
