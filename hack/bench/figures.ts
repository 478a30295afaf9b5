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
  // A memory of nothing means that /proc did not tell.
  if (unit === "MB" && value === 0) return false;
  return value <= atMost && value >= atLeast;
}

export function formatFigure(figure: Figure): string {
  const { what, value, unit, detail = "", atMost, atLeast, profile = [] } = figure;
  const target = atMost !== undefined ? `at most ${atMost}` : atLeast !== undefined ? `at least ${atLeast}` : "";
  const mark = target ? (isMet(figure) ? "met" : "MISSED") : "";
  const amount = `${Number(value.toPrecision(3))} ${unit}`;
  const row = `${mark.padEnd(7)}${what.padEnd(48)}${amount.padEnd(12)}${target.padEnd(14)}${detail}`;
  return [row.trimEnd(), ...profile.map((line) => `${" ".repeat(9)}${line}`)].join("\n");
}
