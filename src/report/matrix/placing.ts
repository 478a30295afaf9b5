// Where each defect belongs: at a CLI's row, at an operator's column, or in one pairing.

import { sortBy, uniqBy } from "es-toolkit";
import { harms, type Role } from "../../contract/requirement.ts";
import type { Defect } from "../../verdict/defects.ts";
import type { Results } from "../../verdict/schema.ts";
import { defectsIn } from "../defect-list.ts";

export type Axis = "cli" | "operator";

export interface Cell extends Record<Axis, string> {
  reportDir: string;
  /** The operator drives this pairing's CLI, and not a func that comes with it. */
  drivesCli: boolean;
  results: Results;
}

export interface Placed {
  defect: Defect;
  /** The first pairing that shows it. */
  cell: Cell;
  /** Whose it is, if that can be told. */
  blame: Axis | undefined;
  /** Absent for one that only this pairing has. */
  axis: Axis | undefined;
}

const AXES: Axis[] = ["cli", "operator"];

/** Each defect once for each subject or pairing that has it, the worst first. */
export function placeDefects(cells: Cell[]): Placed[] {
  const found = new Map(cells.map((cell) => [cell, defectsIn(cell.results)]));
  const placed = cells.flatMap((cell) =>
    (found.get(cell) ?? []).map((defect): Placed => {
      const has = (other: Cell): boolean => found.get(other)?.some(({ id }) => id === defect.id) ?? false;
      const lacks = (other: Cell): boolean => !has(other) && passesIn(other.results, defect);
      const lineOf = (axis: Axis): Cell[] => cells.filter((other) => other[axis] === cell[axis]);
      const staysWith = (axis: Axis): boolean => !lineOf(axis).some(lacks);
      // Where the record names no subject, the other pairings may: it comes with one, whatever that is paired with.
      const follows = AXES.filter((axis) => staysWith(axis) && lineOf(axis).filter(has).length > 1);
      const blame = blameByRecord(defect, cell) ?? (follows.length === 1 && cells.some(lacks) ? follows[0] : undefined);
      return { defect, cell, blame, axis: blame && staysWith(blame) ? blame : undefined };
    }),
  );
  const once = uniqBy(placed, ({ defect, cell, axis }) =>
    JSON.stringify([defect.id, axis, axis ? cell[axis] : cell.reportDir]),
  );
  return sortBy(once, [({ defect }) => Number(defect.advice), ({ defect }) => harms.indexOf(defect.harm)]);
}

function blameByRecord({ subject, symptoms }: Defect, { drivesCli }: Cell): Axis | undefined {
  const axisOf = (role: Role): Axis => (role === "cli" || (role === "operatorCli" && drivesCli) ? "cli" : "operator");
  // A listed defect of func's is the CLI's by name, but may have shown only in the func that the operator drives.
  const isDevelopers = symptoms.some(
    ({ owner, item }) => owner === "cli" || (owner === "pair" && item.judges?.includes("cli")),
  );
  if (subject === "cli") return axisOf(isDevelopers ? "cli" : "operatorCli");
  if (subject === "operator" || subject === "operatorCli") return axisOf(subject);
  const [only, ...others] = new Set(
    symptoms.flatMap(({ item }) => (item.judges?.length ? item.judges.map(axisOf) : AXES)),
  );
  return others.length === 0 ? only : undefined;
}

/** Whether something that the defect fails was tried in this run, and held. */
function passesIn({ scenarios, invariants }: Results, { symptoms }: Defect): boolean {
  return symptoms.some(({ item, part, scenario }) => {
    const checks = scenarios.find(({ id }) => id === item.id)?.checks;
    if (checks) return checks.some(({ name, status }) => name === part && status === "passed");
    const invariant = invariants.find(({ id }) => id === item.id);
    // What shows only by chance, or after a failure, is not gone because one run lacks it.
    const isSure = invariant?.reach === "scenario" && invariant.checkedIn.includes(scenario);
    return isSure && !invariant.violations.some((each) => each.scenario === scenario && each.place === part);
  });
}
