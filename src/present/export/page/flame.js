/* The flame graph of the code that touches an object. Its root is at the top. */
/* exported flamePanel */
/* global format, element, panel, note, choices, showTipOver */
"use strict";

const FRAME_PIXELS = 18;
const NARROWEST_FRAME = 0.002;

/* Rows come costliest first, each after its parent. Returns the nodes, from the root. */
function placeFrames(rows, cost) {
  const nodes = [{name: "all", binary: null, cost, parent: null, depth: 0, left: 0, filled: 0}];
  for (const row of rows) {
    const parent = nodes[row.parent === null ? 0 : row.parent + 1];
    const left = parent.left + parent.filled;
    nodes.push({...row, parent, depth: parent.depth + 1, left, filled: 0});
    parent.filled += row.cost;
  }
  return nodes;
}

const hashOf = text => [...text].reduce((hash, c) => (hash * 31 + c.codePointAt(0)) % 9973, 7);

/* A binary's functions have like hues. */
function frameColour({name, binary}) {
  if (binary === null) {
    return "#cfd4db";
  }
  return `hsl(${8 + hashOf(binary) % 5 * 10} 88% ${68 + hashOf(name) % 12}%)`;
}

/* Draws the focus and the frames above it at full width, and what is below it to scale. */
function drawFlame(box, nodes, focus, event) {
  const above = new Set(), below = new Set([focus]);
  for (let node = focus.parent; node; node = node.parent) {
    above.add(node);
  }
  nodes.filter(node => node.cost > NARROWEST_FRAME * focus.cost)
    .forEach(node => below.has(node.parent) && below.add(node));
  const shown = [...above, ...below], part = cost => `${100 * cost / focus.cost}%`;
  const frames = shown.map(node => showTipOver(element("button", {
    onclick: () => drawFlame(box, nodes, node, event),
    style: {
      top: `${node.depth * FRAME_PIXELS}px`,
      left: above.has(node) ? "0" : part(node.left - focus.left),
      width: above.has(node) ? "100%" : part(node.cost),
      opacity: above.has(node) ? 0.6 : 1,
      background: frameColour(node),
    },
  }, format.brief(node.name)), () => `${node.name}${node.binary ? ` (${node.binary})` : ""}\n` +
    `${format.cost(node.cost, event)}, ${format.share(node.cost, nodes[0].cost)} of the object`));
  box.style.height = `${(1 + Math.max(...shown.map(node => node.depth))) * FRAME_PIXELS}px`;
  box.replaceChildren(...frames);
}

/* The frames that nearly all stacks share say little, so a tall graph starts near their end. */
function scrollToFork(box, nodes) {
  const trunk = nodes.filter(node => node.cost > 0.8 * nodes[0].cost);
  requestAnimationFrame(() => box.parentNode.scrollTo(0, (trunk.length - 10) * FRAME_PIXELS));
}

function flamePanel(object, event) {
  const box = element("div", {}), caption = note();
  const directions = [
    {label: "From the outermost caller", tree: object.detail.callees},
    {label: "From the access", tree: object.detail.callers},
  ];
  const control = choices(directions, each => each.label, ({tree}) => {
    const nodes = placeFrames(tree.rows, object.cost), missing = tree.total - tree.rows.length;
    drawFlame(box, nodes, nodes[0], event);
    scrollToFork(box, nodes);
    caption.textContent = "Click a frame to zoom." +
      (missing ? ` The page leaves out the ${format.counted(missing, "narrowest frame")}.` : "");
  });
  return panel("stacks", "Call stacks", control, element("div.flame", {}, box), caption);
}
