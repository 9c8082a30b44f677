// The keys and clicks of a diagram. The server has worked out where each edge leads.

import { emit } from "./host.js";
import { isShortcut } from "./roving.js";

/** @param {Event} event */
function nodeOf(event) {
  const node = event.target instanceof Element && event.target.closest(".diagram-node");
  return node instanceof SVGElement ? node : undefined;
}

/** @param {SVGElement} node Returns all the nodes of its diagram, in reading order. */
function nodesAround(node) {
  return [...(node.ownerSVGElement?.querySelectorAll(".diagram-node") ?? [])].filter((n) => n instanceof SVGElement);
}

/**
 * @param {SVGElement} node
 * @param {boolean} selected False clears whatever is selected.
 */
function select(node, selected) {
  for (const other of nodesAround(node)) other.ariaPressed = String(selected && other === node);
  emit(node, "diagram.select", { selectedId: selected ? node.dataset.id : "" });
}

document.addEventListener("click", (event) => {
  const node = nodeOf(event);
  if (node) select(node, node.ariaPressed !== "true");
});

document.addEventListener("focusin", (event) => {
  const node = nodeOf(event);
  if (node) for (const other of nodesAround(node)) other.tabIndex = other === node ? 0 : -1;
});

document.addEventListener("keydown", (event) => {
  const node = nodeOf(event);
  if (!node || isShortcut(event)) return;
  const nodes = nodesAround(node);
  const layer = nodes.filter((other) => other.dataset.layer === node.dataset.layer);
  const [forward, back, next, previous] =
    node.ownerSVGElement?.dataset.flow === "LR"
      ? ["ArrowRight", "ArrowLeft", "ArrowDown", "ArrowUp"]
      : ["ArrowDown", "ArrowUp", "ArrowRight", "ArrowLeft"];
  const toggle = () => select(node, node.ariaPressed !== "true");
  /** @type {Record<string, () => unknown>} */
  const keys = {
    [forward]: () => nodes.find((other) => other.dataset.id === node.dataset.forward)?.focus(),
    [back]: () => nodes.find((other) => other.dataset.id === node.dataset.back)?.focus(),
    [next]: () => layer[layer.indexOf(node) + 1]?.focus(),
    [previous]: () => layer[layer.indexOf(node) - 1]?.focus(),
    Home: () => nodes[0]?.focus(),
    End: () => nodes.at(-1)?.focus(),
    Enter: toggle,
    " ": toggle,
    Escape: () => select(node, false),
  };
  if (!keys[event.key]) return;
  event.preventDefault();
  keys[event.key]?.();
});
