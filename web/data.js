/**
 * The JSON that the element `id` holds, deflated and in base 64; or null if there is none.
 * @param {string} id
 * @returns {Promise<unknown>}
 */
export async function unpack(id) {
  const text = document.getElementById(id)?.textContent;
  if (!text) return null;
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let index = 0; index < bytes.length; ++index) bytes[index] = letters.charCodeAt(index);
  const deflated = /** @type {ReadableStream<Uint8Array>} */ (new Response(bytes).body);
  return new Response(deflated.pipeThrough(new DecompressionStream("deflate"))).json();
}

/** @type {Map<number, Promise<unknown>>} */
const histories = new Map();

/**
 * Each is unpacked only when it is first shown, so that many ranks open as fast as one.
 * @param {number} process
 */
export function historyOf(process) {
  if (!histories.has(process)) histories.set(process, unpack(`history-${process}`));
  return /** @type {Promise<ProcessHistory | null>} */ (histories.get(process));
}
