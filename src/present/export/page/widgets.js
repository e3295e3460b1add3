/* The parts that panels are built from. Strings always become text, never markup. */
/* exported byId, narrow, element, panel, note, paragraphs, facts, wrappable, choices */
/* exported rememberedChoices, setTabStop, onKeys, withCode, byteGrid, LINE_BYTES */
/* global state, withTip */
"use strict";

const LINE_BYTES = 64;
const byId = id => document.getElementById(id);
const narrow = matchMedia("(max-width: 700px)");

/* element("p.note", {title: "..."}, "text", child). Children that are null are left out. */
function element(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  const {style = {}, ...others} = properties;
  node.classList.add(...classes);
  Object.entries(style).forEach(([name, value]) => node.style.setProperty(name, value));
  node.append(...children.filter(child => child !== null));
  return Object.assign(node, others);
}

/* For the page's own sentences, which have code between backquotes. */
const withCode = text =>
  text.split("`").map((part, i) => i % 2 ? element("code", {}, part) : part);
const note = (...content) => element("p.note", {}, ...content);
const paragraphs = ({rows}) => rows.map(({text}) => element("p", {}, text));

function panel(name, title, control, ...content) {
  return element(`section.${name}`, {},
    element("div.title", {}, element("h2", {}, title), control), ...content);
}

/* Names are never cut. These nodes break where a reader would, and not inside a line number. */
function wrappable(name, joints = /(?<=::|->|[<,]|\.(?!\w+:\d))/) {
  return name.split(joints)
    .flatMap((part, i) => i ? [document.createElement("wbr"), part] : [part]);
}

/* Leaves out the facts whose value is null. */
function facts(values) {
  return element("dl.facts", {}, ...Object.entries(values).map(([name, value]) =>
    value === null ? null : element("div", {}, element("dt", {}, name), element("dd", {}, value))));
}

/* A button for each label. onChoose(index) is for clicks. */
function choices(labels, chosen, onChoose) {
  const press = index =>
    buttons.forEach((button, i) => button.setAttribute("aria-pressed", i === index));
  const buttons = labels.map((label, i) => element("button", {
    onclick() {
      press(i);
      onChoose(i);
    },
  }, label));
  press(chosen);
  return element("div.choices", {hidden: labels.length < 2}, ...buttons);
}

/* Choices that the state keeps under `name`. show(item) is called at once too. */
function rememberedChoices(name, items, labelOf, show) {
  const first = state.item(name, items) || items[0];
  show(first);
  return choices(items.map(labelOf), items.indexOf(first), index => {
    state.amend({[name]: index || null});
    show(items[index]);
  });
}

/* Tab stops at one node of a group, and the arrow keys reach the others. */
function setTabStop(nodes, stop) {
  nodes.forEach(node => node.tabIndex = node === stop ? 0 : -1);
}

/* `actions` has a function of the focused node for each key's name. */
function onKeys(group, actions) {
  group.addEventListener("keydown", press => {
    if (actions[press.key] && !press.altKey && !press.ctrlKey && !press.metaKey) {
      press.preventDefault();
      actions[press.key](press.target);
    }
  });
}

/* Cache lines, each {label, spans: [{offset, size, text, tip, share, style}]}. `share` is of the
 * hottest span, and `style` is null, "unused", or "start" for the first byte of an unknown number.
 * A span covers the ones before it. A narrow screen gets half a line a row. */
function byteGrid(lines) {
  const width = narrow.matches ? LINE_BYTES / 2 : LINE_BYTES;
  const starts = narrow.matches ? [0, width] : [0];
  const rows = lines.flatMap(({label, spans}) => starts.map(start => ({
    label: start ? `+${width}` : label,
    spans: spans.map(span => ({
      ...span,
      from: Math.max(span.offset - start, 0),
      to: Math.min(span.offset + span.size - start, width),
    })).filter(({from, to}) => from < to),
  })).filter((row, i) => !i || row.spans.length));
  const ticks = Array.from({length: width / 8}, (_, i) => element("div.tick", {}, `+${8 * i}`));
  const textOf = ({style, text, from, to}) =>
    style === "start" ? [text] : to - from < 4 ? [] : wrappable(text, /(?<=\w_)/);
  const cells = rows.flatMap(({label, spans}, i) => [
    element("div.label", {style: {"grid-row": i + 2}}, label),
    ...spans.map(span => withTip(element(span.style ? `div.span.${span.style}` : "div.span", {
      style: {
        "grid-row": i + 2,
        "grid-column": `${span.from + 2} / ${span.to + 2}`,
        /* By square root, as in the heat maps, so that a warm member does not look cold. */
        "--strength": span.share ? 0.1 + 0.8 * Math.sqrt(Math.min(span.share, 1)) : 0,
      },
    }, ...textOf(span)), () => span.tip)),
  ]);
  return element("div.bytes", {style: {"--bytes": width}}, element("div.label", {}), ...ticks,
    ...cells);
}
