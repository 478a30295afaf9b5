import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { blobOf } from "../../oci/model.ts";
import { scratchDir } from "../../util/scratch-dir.ts";
import { copyOutOfImage } from "./image-file.ts";

// What `tar -c manager | zstd` wrote for a file that holds "it".
const ARCHIVE =
  "KLUv/QRoJQIA0sIJEMC3AXJFrNH2/1t0c/SrmQLe4c1UEymuOfbJdq+6b7vvwK1BYEESCyCwmQf6hZ/nKYwBYP+faY8O4IBBAyynEAdlKQD+";

test("a program is taken out of a layer that is compressed with zstd", async () => {
  const layer = blobOf("application/vnd.oci.image.layer.v1.tar+zstd", Buffer.from(ARCHIVE, "base64"));
  const target = join(await scratchDir(), "program");

  expect(await copyOutOfImage([layer], "/manager", target)).toBe(true);
  expect(await readFile(target, "utf8")).toBe("it");
});
