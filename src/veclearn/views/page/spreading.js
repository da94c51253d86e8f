// Labels spread over a graph of neighbours, as in tasks/labels/propagation.py.

/** @typedef {{starts: ArrayLike<number>, ends: ArrayLike<number>, weights: ArrayLike<number>}} Edges */

const LEAK = 0.003, TOLERANCE = 1e-6, MOST_STEPS = 80;
const SHARPNESS = 5, RESTART = 0.1, SHARPENINGS = 5, VOTING_STEPS = 3;
/** A node takes part in the votes for only so many classes, which keeps hundreds of them quick. */
export const CANDIDATES = 4;

export class Graph {
  /** @param {Edges} edges */
  constructor({ starts, ends, weights }) {
    this.starts = Uint32Array.from(starts);
    this.ends = Uint32Array.from(ends);
    this.weights = Float32Array.from(weights);
    this.size = starts.length - 1;
    this.degrees = new Float64Array(this.size).fill(1e-6);
    for (let node = 0; node < this.size; node++) {
      for (let e = starts[node]; e < starts[node + 1]; e++) this.degrees[node] += weights[e];
    }
  }

  /**
   * Poisson learning for one class, by conjugate gradients. A new label changes only its own class's.
   * @param {number[]} sources the nodes of its labels
   */
  flowFrom(sources) {
    const { size, starts, ends, weights, degrees } = this;
    const volume = degrees.reduce((sum, degree) => sum + degree);
    const residual = degrees.map((degree) => -degree / volume);
    for (const node of sources) residual[node] += 1 / sources.length;
    const flow = new Float32Array(size), product = new Float64Array(size);
    const direction = residual.map((value, node) => value / degrees[node]);
    const firstError = direction.reduce((sum, value, node) => sum + value * residual[node], 0);
    let error = firstError;
    for (let step = 0; step < MOST_STEPS && error > TOLERANCE * firstError; step++) {
      let curvature = 0, nextError = 0;
      for (let node = 0; node < size; node++) {
        let sum = (1 + LEAK) * degrees[node] * direction[node];
        for (let e = starts[node]; e < starts[node + 1]; e++) {
          sum -= weights[e] * direction[ends[e]];
        }
        product[node] = sum;
        curvature += sum * direction[node];
      }
      const length = error / curvature;
      for (let node = 0; node < size; node++) {
        flow[node] += length * direction[node];
        residual[node] -= length * product[node];
        nextError += residual[node] ** 2 / degrees[node];
      }
      for (let node = 0; node < size; node++) {
        direction[node] = residual[node] / degrees[node] + nextError / error * direction[node];
      }
      error = nextError;
    }
    return flow;
  }

  /**
   * Each node's likeliest classes by their flows, and its first votes for them.
   * @param {Map<number, Float32Array>} flows by class
   */
  candidates(flows) {
    const { size } = this, lowest = new Float32Array(size).fill(Infinity);
    const codes = new Int32Array(size * CANDIDATES);
    const votes = new Float32Array(size * CANDIDATES).fill(-Infinity);
    for (const [code, flow] of flows) {
      for (let node = 0; node < size; node++) {
        const value = flow[node], first = node * CANDIDATES;
        if (value < lowest[node]) lowest[node] = value;
        let at = first + CANDIDATES - 1;
        if (value <= votes[at]) continue;
        for (; at > first && votes[at - 1] < value; at--) {
          votes[at] = votes[at - 1];
          codes[at] = codes[at - 1];
        }
        votes[at] = value;
        codes[at] = code;
      }
    }
    const spans = lowest.map((value, node) => votes[node * CANDIDATES] - value).sort();
    const scale = SHARPNESS / (spans[Math.floor(0.75 * size)] || 1);
    for (let at = votes.length - 1; at >= 0; at--) {
      votes[at] = Math.exp(scale * (votes[at] - votes[at - at % CANDIDATES]));
    }
    return { codes, votes: shares(votes, 1) };
  }

  /**
   * Votes among neighbours, sharpened in turn, which moves borders to where the graph is thin.
   * @param {{codes: Int32Array, votes: Float32Array}} first
   * @param {Map<number, number>} known the class of each node that is labelled
   * @param {number} classCount
   */
  voted({ codes, votes: firstVotes }, known, classCount) {
    const { size, starts, ends, weights, degrees } = this, tally = new Float64Array(classCount);
    for (const [node, code] of known) {
      codes[node * CANDIDATES] = code;
      firstVotes.fill(0, node * CANDIDATES, (node + 1) * CANDIDATES)[node * CANDIDATES] = 1;
    }
    let votes = firstVotes;
    for (let step = 0; step < SHARPENINGS * VOTING_STEPS; step++) {
      if (step % VOTING_STEPS === 0) votes = shares(votes, 2);
      const next = firstVotes.slice();
      for (let node = 0; node < size; node++) {
        if (known.has(node)) continue;
        const first = node * CANDIDATES, stop = first + CANDIDATES;
        for (let at = first; at < stop; at++) tally[codes[at]] = 0;
        for (let e = starts[node]; e < starts[node + 1]; e++) {
          const theirs = ends[e] * CANDIDATES;
          for (let at = theirs; at < theirs + CANDIDATES; at++) {
            tally[codes[at]] += weights[e] * votes[at];
          }
        }
        for (let at = first; at < stop && firstVotes[at] > 0; at++) {
          next[at] = (1 - RESTART) * tally[codes[at]] / degrees[node] + RESTART * firstVotes[at];
        }
      }
      votes = next;
    }
    return shares(votes, 1);
  }
}

/**
 * Each node's votes to a power, as shares of their sum.
 * @param {Float32Array} votes
 * @param {1 | 2} power
 */
function shares(votes, power) {
  const found = power === 2 ? votes.map((vote) => vote * vote) : votes.slice();
  for (let first = 0; first < found.length; first += CANDIDATES) {
    let sum = 1e-30;
    for (let at = first; at < first + CANDIDATES; at++) sum += found[at];
    for (let at = first; at < first + CANDIDATES; at++) found[at] /= sum;
  }
  return found;
}
