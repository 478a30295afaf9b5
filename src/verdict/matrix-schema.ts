// The format of matrix.json.
import * as z from "zod";
import { harms } from "../contract/requirement.ts";
import { id, verdict } from "./schema.ts";

const job = z.object({
  name: z.enum(["deploy", "hand-over", "rebuild", "private images"]),
  status: z.enum(["works", "fails", "not-offered", "not-tested"]),
  scenario: id.optional().describe("The one that tries it, if that was selected"),
  why: z.string().optional().describe("For people"),
});

const placedDefects = z.array(
  z.object({ id, title: z.string(), harm: z.enum(harms), blame: z.enum(["CLI", "operator", "either"]) }),
);

const matrixAxis = z.array(z.object({ subject: z.string(), defects: placedDefects.describe("Its own") })).optional();

const matrixCell = z.object({
  cli: z.string().describe("As it was named on the command line"),
  operator: z.string().describe("As it was named on the command line"),
  verdict: verdict.describe("That of the pairing's report"),
  reportDir: z.string().describe("Relative to the directory of matrix.json"),
  jobs: z.array(job).optional(),
  defects: placedDefects.optional().describe("Those that only this pairing has"),
});

export const matrixSchema = z
  .object({ schemaVersion: z.literal(1), cells: z.array(matrixCell), clis: matrixAxis, operators: matrixAxis })
  .meta({ title: "func-conformance matrix" });

export type MatrixFile = z.infer<typeof matrixSchema>;
export type Job = z.infer<typeof job>;
