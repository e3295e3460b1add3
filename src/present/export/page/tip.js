/* The tip that follows the mouse, and that a tap or the keyboard's focus shows too. */
/* exported withTip, hideTip */
"use strict";

const tip = document.getElementById("tip");
const FINGER_PIXELS = 12;

/* textAt({x, y, reach}) gives the text, or null for none. The point is in the node's own pixels,
 * and may be off by `reach`. */
const withTip = (node, textAt) => Object.assign(node, {textAt});

function hideTip() {
  tip.hidden = true;
}

function showTip(target, {clientX, clientY, pointerType}) {
  let node = target;
  while (node && !node.textAt) {
    node = node.parentElement;
  }
  const corner = node && node.getBoundingClientRect();
  const reach = pointerType === "touch" ? FINGER_PIXELS : 0;
  tip.textContent = node && node.textAt({x: clientX - corner.x, y: clientY - corner.y, reach});
  tip.hidden = !tip.textContent;
  if (tip.hidden) {
    return;
  }
  const {clientWidth, clientHeight} = document.documentElement;
  tip.style.left = "0";
  const isLow = clientY + 16 + tip.offsetHeight > clientHeight;
  tip.style.top = `${Math.max(0, clientY + (isLow ? -8 - tip.offsetHeight : 16))}px`;
  tip.style.left = `${Math.max(0, Math.min(clientX + 12, clientWidth - tip.offsetWidth - 4))}px`;
}

addEventListener("pointermove", pointer =>
  pointer.pointerType === "mouse" && showTip(pointer.target, pointer));
addEventListener("pointerup", pointer =>
  pointer.pointerType === "mouse" ? hideTip() : showTip(pointer.target, pointer));
addEventListener("keyup", ({key, target}) => {
  const {left, bottom} = target.getBoundingClientRect();
  showTip(key === "Escape" ? null : target, {clientX: left, clientY: bottom - 8});
});
addEventListener("scroll", hideTip, {capture: true});
document.documentElement.addEventListener("pointerleave", pointer =>
  pointer.pointerType === "mouse" && hideTip());
