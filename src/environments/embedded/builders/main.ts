/** The programs of the stand-in images: `main.js PROGRAM ROOT ARGUMENT...`. */

import { runMain } from "../../../process/run-main.ts";
import { messageOf } from "../../../util/errors.ts";
import { writeRefusal } from "../kubelet/refusals.ts";
import { limitIn } from "../refusal.ts";
import { buildah } from "./buildah/command.ts";
import { OwnContainer } from "./container.ts";
import { Exit } from "./failures.ts";
import { creator } from "./lifecycle/creator.ts";
import { assemble } from "./s2i.ts";

const [name = "", root = "", ...args] = process.argv.slice(2);
const container = new OwnContainer(root, process.env);

/** Each fails with the prefix and the exit code of the real one. */
const programs: Record<string, { run: () => Promise<void>; prefix: string; code: number }> = {
  buildah: { run: () => buildah(container, args), prefix: "Error: ", code: 125 },
  assemble: { run: () => assemble(container), prefix: "", code: 1 },
  creator: { run: () => creator(container, args, "base"), prefix: "ERROR: ", code: 1 },
  "tiny-creator": { run: () => creator(container, args, "tiny"), prefix: "ERROR: ", code: 1 },
};

const program = programs[name];
if (!program) throw new Error(`there is no stand-in program "${name}"`);
runMain(program.run(), (error) => {
  const limit = limitIn(error);
  if (limit) writeRefusal(process.env, limit);
  console.error(program.prefix + messageOf(error));
  process.exitCode = error instanceof Exit ? error.code : program.code;
});
