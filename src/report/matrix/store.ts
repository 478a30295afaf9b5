import { join } from "node:path";
import { writeAtomically } from "../../util/files.ts";
import type { MatrixFile } from "../../verdict/matrix-schema.ts";
import { renderHtml } from "./html.ts";
import { renderMarkdown } from "./markdown.ts";
import { type Fault, type Heading, type Matrix, tableOf } from "./summary.ts";

/** Writes matrix.html, matrix.md and matrix.json. The cells' reports are already below `dir`. */
export async function writeMatrix(matrix: Matrix, dir: string): Promise<void> {
  const { clis, operators, pairings } = tableOf(matrix);
  const defectsOf = (faults: Fault[]): MatrixFile["cells"][number]["defects"] & {} =>
    faults.map(({ id, title, harm, blame }) => ({ id, title, harm, blame }));
  const own = ({ subject, faults }: Heading): NonNullable<MatrixFile["clis"]>[number] => ({
    subject,
    defects: defectsOf(faults),
  });
  const file: MatrixFile = {
    schemaVersion: 1,
    cells: pairings.map(({ cell: { cli, operator, results, reportDir }, jobs, faults }) => ({
      ...{ cli, operator, verdict: results.verdict, reportDir },
      jobs,
      defects: defectsOf(faults),
    })),
    clis: clis.map(own),
    operators: operators.map(own),
  };
  await writeAtomically({
    [join(dir, "matrix.html")]: await renderHtml(matrix),
    [join(dir, "matrix.md")]: renderMarkdown(matrix),
    [join(dir, "matrix.json")]: `${JSON.stringify(file, null, 2)}\n`,
  });
}
