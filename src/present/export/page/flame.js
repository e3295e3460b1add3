/* The flame graph of the code that touches an object. Its root is at the top. */
/* exported flamePanel */
/* global format, state, withTip, element, panel, note, choices, setTabStop, onKeys */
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

const describeFrame = (node, root, event) =>
  `${node.name}${node.binary ? ` (${node.binary})` : ""}\n` +
  `${format.cost(node.cost, event)}, ${format.share(node.cost, root.cost)} of the object`;

/* Draws the focus and the frames above it at full width, and what is below it to scale. Each button
 * has its `node`. Returns that of the focus. */
function drawFlame(box, nodes, focus, event) {
  const above = new Set(), below = new Set([focus]);
  for (let node = focus.parent; node; node = node.parent) {
    above.add(node);
  }
  nodes.filter(node => node.cost > NARROWEST_FRAME * focus.cost)
    .forEach(node => below.has(node.parent) && below.add(node));
  const shown = [...above, ...below], part = cost => `${100 * cost / focus.cost}%`;
  const frames = shown.map(node => withTip(element(above.has(node) ? "button.above" : "button", {
    node,
    style: {
      top: `${node.depth * FRAME_PIXELS}px`,
      ...below.has(node) &&
        {left: part(node.left - focus.left), width: part(node.cost), "--fill": frameColour(node)},
    },
  }, format.brief(node.name)), () => describeFrame(node, nodes[0], event)));
  box.style.height = `${(1 + Math.max(...shown.map(node => node.depth))) * FRAME_PIXELS}px`;
  box.replaceChildren(...frames);
  setTabStop(frames, frames[above.size]);
  return frames[above.size];
}

/* Up to the caller, down to the costliest callee, and sideways along the row. */
function moveByKeys(box) {
  const move = find => ({node}) => {
    const frames = [...box.children].sort((a, b) => a.node.left - b.node.left);
    const next = find(frames, node);
    if (next) {
      setTabStop(frames, next);
      next.focus();
    }
  };
  const beside = by => (frames, node) => {
    const row = frames.filter(frame => frame.node.depth === node.depth);
    return row[row.findIndex(frame => frame.node === node) + by];
  };
  onKeys(box, {
    ArrowUp: move((frames, node) => frames.find(frame => frame.node === node.parent)),
    ArrowDown: move((frames, node) => frames.find(frame => frame.node.parent === node)),
    ArrowLeft: move(beside(-1)),
    ArrowRight: move(beside(1)),
  });
}

/* The frames that nearly all stacks share say little, so a tall graph starts near their end. */
function scrollToFork(box, nodes, focus) {
  const trunk = nodes.filter(node => node.cost > 0.8 * nodes[0].cost);
  const depth = focus.depth || trunk.length;
  requestAnimationFrame(() => box.parentNode.scrollTo(0, (depth - 10) * FRAME_PIXELS));
}

function flamePanel(object, event) {
  const trees = [object.detail.callees, object.detail.callers];
  const box = element("div", {}), caption = note();
  const reset = element("button", {id: "reset-zoom", onclick: () => zoom(nodes[0])}, "Reset zoom");
  let nodes = [];

  function draw() {
    const tree = state.item("stacks", trees) || trees[0], missing = tree.total - tree.rows.length;
    nodes = placeFrames(tree.rows, object.cost);
    const focus = state.item("zoom", nodes) || nodes[0];
    reset.disabled = !focus.parent;
    caption.textContent = (focus.parent ? `${describeFrame(focus, nodes[0], event)}. Esc resets.`
      : "Click a frame to zoom.") +
      (missing ? ` The page leaves out the ${format.counted(missing, "narrowest frame")}.` : "");
    return drawFlame(box, nodes, focus, event);
  }
  function zoom(node) {
    state.advance({zoom: nodes.indexOf(node) || null});
    draw().focus({preventScroll: true});
  }
  const start = () => {
    const {node} = draw();
    scrollToFork(box, nodes, node);
  };
  box.onclick = ({target}) => target.node && zoom(target.node);
  moveByKeys(box);
  const directions = choices(["From the outermost caller", "From the access"],
    state.item("stacks", [0, 1]) || 0, index => {
      state.amend({stacks: index || null, zoom: null});
      start();
    });
  directions.append(reset);
  start();
  return panel("stacks", "Call stacks", directions, element("div.flame", {}, box), caption);
}
