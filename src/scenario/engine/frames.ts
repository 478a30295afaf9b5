import { packagePath } from "../../util/package-root.ts";

export interface Frame {
  file: string;
  line: number;
  column: number;
}

const library = packagePath("dist", "harness");

/** The places in an error's stack that are in scenarios and their helpers, innermost first. */
export function framesOf(error: unknown): Frame[] {
  // What Node loads itself is named by a URL, and what vitest loads from source by a path.
  const found = (error instanceof Error ? (error.stack ?? "") : "").matchAll(
    /^ +at (?:async )?(?:[^/(\n]* \()?(\/.*):(\d+):(\d+)\)?$/gm,
  );
  return [...found]
    .map(([, file = "", line, column]) => ({ file, line: Number(line), column: Number(column) }))
    .filter(({ file }) => !file.startsWith(library) && !file.endsWith("/run/together.ts"));
}

/** The scenario's own line says more than that of a helper which many share. */
export function ownFrame(frames: Frame[]): Frame | undefined {
  return frames.find(({ file }) => /\.(test|spec)\.\w+$/.test(file)) ?? frames[0];
}

export function errorAt(message: string, frames: Frame[]): Error {
  const stack = ["Error", ...frames.map(({ file, line, column }) => `    at ${file}:${line}:${column}`)].join("\n");
  return Object.assign(new Error(message), { stack });
}
