// The two files that a Go program built with -cover writes, as Go's internal/coverage/defs.go lays them out.
// `go tool covdata` would need a process for each scenario, and does not say where a function begins.

/** Where it starts and ends, as line and column, and how many statements it has. */
export type Block = [startLine: number, startColumn: number, endLine: number, endColumn: number, statements: number];

export interface GoFunction {
  /** Empty for a file that was built outside any module. */
  module: string;
  /** As a profile names it, such as `knative.dev/func/cmd/deploy.go`. */
  file: string;
  name: string;
  blocks: Block[];
}

/** The functions of each of a program's packages. */
export type Packages = GoFunction[][];

export interface Counted {
  packageIndex: number;
  functionIndex: number;
  /** One for each of the function's blocks. */
  counts: number[];
}

const MAGIC = { meta: "0063766d", counters: "0063776d" };
const VERSION = 1;
const LEB128_FLAVOUR = 2;

export function readMeta(bytes: Buffer): Packages {
  checkHeader(bytes, "meta");
  const packages = new Reader(bytes, 56).times(bytes.readUInt32LE(16), (offsets) => offsets.fixed(8));
  return packages.map((offset) => readPackage(bytes.subarray(offset)));
}

function readPackage(bytes: Buffer): GoFunction[] {
  const reader = new Reader(bytes, 44);
  const offsets = reader.times(bytes.readUInt32LE(40), () => reader.fixed(4));
  const strings = reader.times(reader.number(), () => reader.text());
  const module = strings[bytes.readUInt32LE(12)] ?? "";
  return offsets.map((offset) => {
    const own = new Reader(bytes, offset);
    const [count, name = "", file = ""] = [own.number(), strings[own.number()], strings[own.number()]];
    return { module, file, name, blocks: own.times(count, () => own.times(5, () => own.number()) as Block) };
  });
}

/** The functions that one process ran. */
export function readCounters(bytes: Buffer): Counted[] {
  checkHeader(bytes, "counters");
  if (bytes[24] !== LEB128_FLAVOUR) throw new Error("its counters are not stored as Go stores a program's");
  // They follow the program's arguments, at a multiple of four.
  const reader = new Reader(bytes, Math.ceil((48 + bytes.readUInt32LE(40) + bytes.readUInt32LE(44)) / 4) * 4);
  return reader.times(bytes.readUInt32LE(32), () => {
    const [count, packageIndex, functionIndex] = [reader.number(), reader.number(), reader.number()];
    return { packageIndex, functionIndex, counts: reader.times(count, () => reader.number()) };
  });
}

function checkHeader(bytes: Buffer, kind: keyof typeof MAGIC): void {
  if (bytes.toString("hex", 0, 4) !== MAGIC[kind]) throw new Error(`it is no ${kind} file of Go's coverage`);
  const version = bytes.readUInt32LE(4);
  if (version !== VERSION) throw new Error(`it has version ${version} of Go's format, and only ${VERSION} is known`);
}

/** Throws at the end of the bytes, so no count in a damaged file can make it go on for long. */
class Reader {
  readonly #bytes: Buffer;
  #at: number;

  constructor(bytes: Buffer, at: number) {
    this.#bytes = bytes;
    this.#at = at;
  }

  times<T>(count: number, read: (reader: Reader) => T): T[] {
    const all: T[] = [];
    while (all.length < count) all.push(read(this));
    return all;
  }

  /** Offsets have eight bytes at times, but never need more than four. */
  fixed(size: 4 | 8): number {
    this.#at += size;
    return this.#bytes.readUInt32LE(this.#at - size);
  }

  /** In unsigned LEB128. */
  number(): number {
    let value = 0;
    for (let factor = 1; ; factor *= 128) {
      const byte = this.#bytes.readUInt8(this.#at++);
      value += (byte % 128) * factor;
      if (byte < 128) return value;
    }
  }

  text(): string {
    const length = this.number();
    this.#at += length;
    return this.#bytes.toString("utf8", this.#at - length, this.#at);
  }
}
