export interface Figure {
  what: string;
  value: number;
  unit: string;
  /** What the value comes from, in seconds or counts. */
  detail?: string;
  atMost?: number;
  atLeast?: number;
  /** Where the time or the memory went. */
  profile?: string[];
}

export const unitFigure = (b: number): Figure => ({ what: "B, a bare etcd and kube-apiserver", value: b, unit: "s" });

export function inB(time: number, b: number, more?: string): Pick<Figure, "value" | "unit" | "detail"> {
  return { value: time / b, unit: "B", detail: [`${time.toFixed(2)} s`, more].filter(Boolean).join("; ") };
}

export async function seconds(work: () => Promise<unknown>): Promise<number> {
  const started = performance.now();
  await work();
  return (performance.now() - started) / 1000;
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? Number.NaN;
}

export async function medianOf(times: number, measure: () => Promise<number>): Promise<number> {
  const values: number[] = [];
  while (values.length < times) values.push(await measure());
  return median(values);
}

export function isMet({ value, unit, atMost = Infinity, atLeast = -Infinity }: Figure): boolean {
  // A memory or a share of nothing means that /proc did not tell.
  if (["MB", "%"].includes(unit) && value === 0) return false;
  return value <= atMost && value >= atLeast;
}

export function formatFigure(figure: Figure): string {
  const { what, value, unit, detail = "", atMost, atLeast, profile = [] } = figure;
  const target = atMost !== undefined ? `at most ${atMost}` : atLeast !== undefined ? `at least ${atLeast}` : "";
  const mark = target ? (isMet(figure) ? "met" : "MISSED") : "";
  const amount = `${Number(value.toPrecision(3))} ${unit}`;
  return formatRow(mark, what, `${amount.padEnd(12)}${target.padEnd(14)}${detail}`, profile);
}

export function formatRow(mark: string, what: string, rest: string, below: string[] = []): string {
  const row = `${mark.padEnd(8)}${what.padEnd(55)} ${rest}`;
  return [row.trimEnd(), ...below.map((line) => `${" ".repeat(10)}${line}`)].join("\n");
}
