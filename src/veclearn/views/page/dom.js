// Making elements. Users' text reaches the page only as text nodes, and on the canvas.

/** @param {string} id */
export const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, unknown>} properties
 * @param {(Node | string)[]} children
 */
export function element(tag, properties = {}, ...children) {
  const made = document.createElement(tag);
  Object.assign(made, properties).append(...children);
  return made;
}

/** @param {number} number */
export const counted = (number) => number.toLocaleString("en");

/** @param {string} text */
export function tell(text) {
  byId("notice").textContent = text;
}

/**
 * A function that does the work once before the next frame, however often it is called.
 * @param {() => void} work
 */
export function oncePerFrame(work) {
  let isWaiting = false;
  return () => {
    if (isWaiting) return;
    isWaiting = true;
    requestAnimationFrame(() => {
      isWaiting = false;
      work();
    });
  };
}
