import type { Pod } from "../kube/core.ts";
import { hasStatus } from "../kube/transport.ts";
import type { OperatorLines } from "./operator-output.ts";

export type ReadLog = (pod: Pod, query: Record<string, string | boolean | undefined>) => Promise<string>;

/** Twice what the budget lets through at once, so that a log that is cut here has overdrawn it. */
const LIMIT_BYTES = 8 * 1024 * 1024;

/** Passes on each line of some pods' logs once. */
export class PodLogs {
  readonly #readLog: ReadLog;
  readonly #lines: OperatorLines;
  /** For each pod, the time of the last line that was passed on, and how many lines had that time. */
  readonly #marks = new Map<string, { time: string; count: number }>();

  constructor(readLog: ReadLog, lines: OperatorLines) {
    this.#readLog = readLog;
    this.#lines = lines;
  }

  /** Throws if a log cannot be read, since nothing could then be said about what it holds. */
  async read(pods: Pod[]): Promise<void> {
    for (const pod of pods) {
      const { uid, name } = pod.metadata;
      if (this.#lines.flood) return;
      const query = { timestamps: true, sinceTime: this.#marks.get(uid)?.time, limitBytes: `${LIMIT_BYTES}` };
      const text = await this.#readLog(pod, query).catch((cause) => {
        const unstarted = hasStatus(cause, 400) && !pod.status?.containerStatuses?.some(({ state }) => state?.running);
        if (unstarted || hasStatus(cause, 404)) return "";
        throw new Error(`cannot read the log of the operator's pod ${name}`, { cause });
      });
      this.#pass(uid, text);
    }
  }

  // sinceTime is rounded down to the second, so the text begins with lines that have been passed on.
  #pass(uid: string, text: string): void {
    const known = this.#marks.get(uid) ?? { time: "", count: 0 };
    let mark = known;
    let repeated = 0;
    for (const [, time = "", line = ""] of text.matchAll(/^(\S+) (.*)$/gm)) {
      if (time < known.time || (time === known.time && ++repeated <= known.count)) continue;
      if (time >= mark.time) mark = { time, count: time === mark.time ? mark.count + 1 : 1 };
      this.#lines.add(line, Date.parse(time));
    }
    if (mark.time) this.#marks.set(uid, mark);
  }
}
