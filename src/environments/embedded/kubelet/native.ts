import { open } from "node:fs/promises";
import { machinePlatform } from "../../../oci/model.ts";

const ELF_CPUS: Record<number, string> = {
  3: "386",
  21: "ppc64le",
  22: "s390x",
  40: "arm",
  62: "amd64",
  183: "arm64",
  243: "riscv64",
};
const MACH_O_CPUS: Record<number, string> = { 16777223: "amd64", 16777228: "arm64" };
const HEADER_BYTES = 20;

/** What a native program is built for, such as `linux/arm64`. Nothing for a script. */
export async function platformOf(file: string): Promise<string | undefined> {
  const handle = await open(file);
  const { buffer } = await handle.read(Buffer.alloc(HEADER_BYTES), 0, HEADER_BYTES, 0).finally(() => handle.close());
  const magic = buffer.toString("hex", 0, 4);
  if (magic === "7f454c46") {
    const cpu = buffer[5] === 2 ? buffer.readUInt16BE(18) : buffer.readUInt16LE(18);
    return `linux/${ELF_CPUS[cpu] ?? `CPU ${cpu}`}`;
  }
  if (magic === "cffaedfe") return `darwin/${MACH_O_CPUS[buffer.readUInt32LE(4)] ?? "another CPU"}`;
  // A universal binary holds a program for each CPU.
  if (magic === "cafebabe") return `darwin/${machinePlatform.architecture}`;
  return magic.startsWith("4d5a") ? "windows" : undefined;
}

export const ownPlatform = `${process.platform}/${machinePlatform.architecture}`;
