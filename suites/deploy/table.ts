// Many cases in one scenario, none of which hides another.
import { inspect, isDeepStrictEqual } from "node:util";
import { Failure } from "func-conformance";

/** One case. `see` returns what the subject did, as data. A `Failure` that it throws fails this row alone. */
export type Row = (name: string, wanted: unknown, see: () => unknown) => Promise<void>;

interface Miss {
  name: string;
  wanted: string;
  seen: string;
  detail?: string;
}

const asData = (value: unknown): unknown => JSON.parse(JSON.stringify(value ?? null));
const shown = (value: unknown): string => inspect(asData(value), { depth: 6, breakLength: Infinity, sorted: true });

/** Runs every row, and then fails with all that missed. A baseline records their names, so those never change. */
export async function table(rows: (row: Row) => Promise<void>): Promise<void> {
  const misses: Miss[] = [];
  const attempt = async (name: string, wanted: unknown, work: () => Promise<void>): Promise<void> => {
    try {
      await work();
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      misses.push({ name, wanted: shown(wanted), seen: error.cause ?? error.message, detail: error.message });
    }
  };
  const row: Row = (name, wanted, see) =>
    attempt(name, wanted, async () => {
      const seen = await see();
      if (!isDeepStrictEqual(asData(seen), asData(wanted)))
        misses.push({ name, wanted: shown(wanted), seen: shown(seen) });
    });
  await attempt("between the cases", "no failure", () => rows(row));
  if (misses.length === 0) return;

  const lines = (side: "wanted" | "seen"): string[] => misses.map((miss) => `${miss.name}: ${miss[side]}`);
  const details = misses.flatMap(({ name, detail }) => (detail ? `${name}: ${detail}` : []));
  const headline = misses.map(({ name, wanted, seen }) => `${name}: wanted ${wanted}, saw ${seen}`).join("; ");
  throw new Failure([headline, ...details].join("\n\n"), {
    wanted: lines("wanted").join("\n"),
    seen: lines("seen").join("\n"),
    cause: lines("seen").join("; "),
  });
}
