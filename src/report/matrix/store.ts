import { join } from "node:path";
import { writeAtomically } from "../../util/files.ts";
import type { MatrixFile } from "../../verdict/schema.ts";
import { renderHtml } from "./html.ts";
import { renderMarkdown } from "./markdown.ts";
import type { Matrix } from "./summary.ts";

/** Writes matrix.html, matrix.md and matrix.json. The cells' reports are already below `dir`. */
export async function writeMatrix(matrix: Matrix, dir: string): Promise<void> {
  const file: MatrixFile = {
    schemaVersion: 1,
    cells: matrix.cells.map(({ cli, operator, results: { verdict }, reportDir }) => ({
      cli,
      operator,
      verdict,
      reportDir,
    })),
  };
  await writeAtomically({
    [join(dir, "matrix.html")]: await renderHtml(matrix),
    [join(dir, "matrix.md")]: renderMarkdown(matrix),
    [join(dir, "matrix.json")]: `${JSON.stringify(file, null, 2)}\n`,
  });
}
