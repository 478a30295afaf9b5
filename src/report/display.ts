import type { Env } from "../process/group.ts";
import { defused, type Style, styled } from "../util/text.ts";
import type { Attempt } from "../verdict/results.ts";

const FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const MARKS = {
  passed: ["green", "pass "],
  failed: ["red", "FAIL "],
  known: ["blue", "known"],
  skipped: ["yellow", "skip "],
  error: ["magenta", "ERROR"],
} as const;

export function usesColour(stream: NodeJS.WriteStream, env: Env): boolean {
  return Boolean(stream.isTTY) && !env.NO_COLOR && env.TERM !== "dumb";
}

/** Progress on stderr: a live last line on a terminal, and plain lines anywhere else. */
export class Display implements Disposable {
  readonly #stream: Pick<NodeJS.WriteStream, "write" | "columns">;
  #live: boolean;
  readonly #colour: boolean;
  readonly #steps = new Map<string, number>();
  readonly #timer: NodeJS.Timeout | undefined;
  #total = 0;
  #done = 0;
  /** Of those that are done, the ones that took time. */
  #ran = 0;
  #startedAt = 0;
  #endsAt: number | undefined;
  #frame = 0;

  /** Without a stream, it shows nothing. */
  constructor(stream?: NodeJS.WriteStream, env: Env = {}, { live = true }: { live?: boolean } = {}) {
    this.#stream = stream ?? { write: (): boolean => true, columns: 0 };
    this.#live = live && Boolean(stream?.isTTY) && !env.CI && env.TERM !== "dumb";
    this.#colour = stream !== undefined && usesColour(stream, env);
    this.#timer = this.#live ? setInterval(() => this.#draw(), 100).unref() : undefined;
  }

  step(title: string, state: "started" | "done" | "failed"): void {
    if (state === "started") {
      if (this.#steps.has(title)) return;
      this.#steps.set(title, Date.now());
      if (!this.#live) this.line(`...   ${title}`);
      return;
    }
    const started = this.#steps.get(title);
    this.#steps.delete(title);
    const took = started === undefined ? "" : ` ${this.#paint("dim", seconds(Date.now() - started))}`;
    this.line(`${state === "done" ? this.#paint("green", "ok   ") : this.#paint("red", "stop ")} ${title}${took}`);
  }

  scenarios(total: number): void {
    this.#total = total;
    this.#done = this.#ran = 0;
    this.#startedAt = Date.now();
    this.#endsAt = undefined;
  }

  result({ status, id, durationMs }: Attempt, known = false): void {
    this.#done++;
    if (status !== "skipped") this.#ran++;
    // From the rate so far, since many run side by side. The first few say too little.
    const each = (Date.now() - this.#startedAt) / this.#ran;
    if (this.#ran >= 3) this.#endsAt = Date.now() + each * (this.#total - this.#done);
    const [colour, mark] = MARKS[known ? "known" : status];
    this.line(
      `${this.#paint(colour, mark)} ${id}${status === "skipped" ? "" : ` ${this.#paint("dim", seconds(durationMs))}`}`,
    );
  }

  line(text: string): void {
    this.#stream.write(`${this.#live ? "\r\x1b[K" : ""}${defused(text)}\n`);
  }

  /** Takes the live line away. Plain lines may follow. */
  stop(): void {
    clearInterval(this.#timer);
    if (this.#live) this.#stream.write("\r\x1b[K");
    this.#live = false;
  }

  [Symbol.dispose](): void {
    this.stop();
  }

  #draw(): void {
    const steps = [...this.#steps].map(([title, started]) => `${title} ${seconds(Date.now() - started)}`);
    const scenarios =
      this.#done < this.#total ? [`${this.#done} of ${this.#total} scenarios done`, ...this.#timeLeft()] : [];
    const text = [...scenarios, ...steps].join(", ");
    const line = text && `${FRAMES[this.#frame++ % FRAMES.length]} ${text}`;
    this.#stream.write(`\r\x1b[K${line.slice(0, (this.#stream.columns || 80) - 1)}`);
  }

  /** Nothing once the estimate has been overrun. The next result makes a new one. */
  #timeLeft(): string[] {
    const left = ((this.#endsAt ?? 0) - Date.now()) / 1000;
    if (left <= 0) return [];
    return [`about ${left > 90 ? `${Math.round(left / 60)} min` : `${Math.ceil(left / 5) * 5}s`} left`];
  }

  #paint(style: Style, text: string): string {
    return styled(style, text, this.#colour);
  }
}

function seconds(ms: number): string {
  return `${(ms / 1000).toFixed(1)}s`;
}
