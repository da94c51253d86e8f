// The reverse of views/packing.py.

/** @typedef {{type: keyof typeof TYPES, bytes: string}} PackedArray */
/** @typedef {{plain: string} | {bytes: string}} PackedTexts */

const TYPES = {
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  int16: Int16Array,
  int32: Int32Array,
  float32: Float32Array,
  float64: Float64Array,
};

/** @param {string} base64 */
async function unzipped(base64) {
  const characters = atob(base64), bytes = new Uint8Array(characters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = characters.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** @param {PackedArray} packed */
export async function unpackArray({ type, bytes }) {
  const planes = await unzipped(bytes), size = TYPES[type].BYTES_PER_ELEMENT;
  const length = planes.length / size, whole = new Uint8Array(planes.length);
  for (let plane = 0; plane < size; plane++) {
    for (let i = 0; i < length; i++) whole[i * size + plane] = planes[plane * length + i];
  }
  return new TYPES[type](whole.buffer);
}

/** Many texts in one string, which is quicker to open and to search than an array of them. */
export class Texts {
  /** @param {string} joined each text, with a NUL behind it */
  constructor(joined) {
    this.joined = joined;
    this.starts = [0];
    for (let end = joined.indexOf("\0"); end >= 0; end = joined.indexOf("\0", end + 1)) {
      this.starts.push(end + 1);
    }
    /** @type {Texts | undefined} */
    this.folded = undefined;
  }

  /** @param {PackedTexts} packed */
  static async unpack(packed) {
    if ("plain" in packed) return new Texts(packed.plain);
    return new Texts(
      new TextDecoder("utf-8", { ignoreBOM: true }).decode(await unzipped(packed.bytes)),
    );
  }

  /** @param {number} row */
  at(row) {
    return this.joined.slice(this.starts[row], this.starts[row + 1] - 1);
  }

  /**
   * @param {string} word in the form that `fold` gives
   * @param {Uint8Array} holds is set to 1 for each text that holds it
   */
  markHolders(word, holds) {
    const { joined, starts } = this.folded ??= new Texts(fold(this.joined));
    let row = 0;
    for (let at = joined.indexOf(word); at >= 0; at = joined.indexOf(word, starts[row + 1])) {
      while (starts[row + 1] <= at) row++;
      holds[row] = 1;
    }
  }
}

/**
 * Without letter case or accents.
 * @param {string} text
 */
export const fold = (text) =>
  text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").normalize().toLowerCase();
