import { EventEmitter, once } from "node:events";
import { Duplex, PassThrough, Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { setImmediate as turn } from "node:timers/promises";
import { constants, createDeflate, deflateSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { attach } from "./attach.ts";
import { dataFrame, MAX_FRAME_BYTES, MAX_HEADER_BYTES, pingFrame, readFrames } from "./spdy.ts";
import { DICTIONARY } from "./spdy-dictionary.ts";

const settings = { seed: 31, numRuns: 100 };

function uint32(value) {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

function synStream(stream, block) {
  return Buffer.concat([uint32(0x80030001), uint32(10 + block.length), uint32(stream), Buffer.alloc(6), block]);
}

/** Encodes as a client does, with one zlib stream for all the headers. */
async function encode(frames) {
  const deflate = createDeflate({ dictionary: DICTIONARY });
  const encoded = [];
  for (const frame of frames) {
    if (frame.type === "data") encoded.push(dataFrame(frame.stream, frame.data, frame.last));
    else if (frame.type === "ping") encoded.push(pingFrame(frame.id));
    else {
      const texts = [...frame.headers].flat().flatMap((text) => [uint32(Buffer.byteLength(text)), Buffer.from(text)]);
      deflate.write(Buffer.concat([uint32(frame.headers.size), ...texts]));
      await new Promise((resolve) => deflate.flush(constants.Z_SYNC_FLUSH, resolve));
      encoded.push(synStream(frame.stream, deflate.read()));
    }
  }
  deflate.close();
  return Buffer.concat(encoded);
}

const decode = (chunks) => Readable.from(readFrames(chunks)).toArray();

const stream = fc.integer({ min: 1, max: 2 ** 31 - 1 });
const text = fc.oneof(fc.string({ unit: "grapheme" }), fc.constantFrom("content-type", "authorization"));
const frames = fc.array(
  fc.oneof(
    fc.record({ type: fc.constant("data"), stream, data: fc.uint8Array().map(Buffer.from), last: fc.boolean() }),
    fc.record({ type: fc.constant("ping"), id: stream }),
    fc.record({
      type: fc.constant("open"),
      stream,
      headers: fc.array(fc.tuple(text, text)).map((all) => new Map(all)),
    }),
  ),
);

test("the dictionary has the checksum that clients name", () => {
  expect(deflateSync("", { dictionary: DICTIONARY }).readUInt32BE(2)).toBe(0xe3c6a7c2);
});

test("frames read back the same wherever the bytes are cut", async () => {
  const property = fc.asyncProperty(frames, fc.integer({ min: 1, max: 64 }), async (sent, size) => {
    const bytes = await encode(sent);
    const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, n) =>
      bytes.subarray(n * size, (n + 1) * size),
    );
    expect(await decode(chunks)).toEqual(sent);
  });
  await fc.assert(property, settings);
});

test("a changed byte leaves the frames before it intact, and then gives frames or an error", async () => {
  const property = fc.asyncProperty(frames, frames, fc.nat(), fc.nat(255), async (before, after, place, value) => {
    const [intact, bytes] = [(await encode(before)).length, await encode([...before, ...after])];
    fc.pre(bytes.length > intact);
    bytes[intact + (place % (bytes.length - intact))] = value;
    const read = [];
    try {
      for await (const frame of readFrames([bytes])) read.push(frame);
    } catch (error) {
      expect(error).not.toBeInstanceOf(TypeError);
    }
    expect(read.slice(0, before.length)).toEqual(before);
  });
  await fc.assert(property, settings);
});

test("an oversized frame is refused by its head, and so are headers that inflate too far", async () => {
  await expect(decode([Buffer.concat([uint32(1), uint32(MAX_FRAME_BYTES + 1)])])).rejects.toThrow("larger than");
  await expect(decode([synStream(1, deflateSync(Buffer.alloc(MAX_HEADER_BYTES + 1)))])).rejects.toThrow("larger than");
  await expect(decode([Buffer.concat([uint32(0x80020001), uint32(0)])])).rejects.toThrow("not a SPDY/3 frame");
});

test("an attach takes input no faster than the container reads it", async () => {
  const opening = ["error", "stdin"].map((kind, n) => ({
    type: "open",
    stream: 2 * n + 1,
    headers: new Map([["streamtype", kind]]),
  }));
  const piece = Buffer.alloc(32 * 1024);
  let taken = 0;
  async function* client() {
    yield await encode(opening);
    for (; taken < 200; taken++) yield dataFrame(3, piece);
    yield dataFrame(3, Buffer.alloc(0), true);
  }
  const container = Object.assign(new EventEmitter(), { stdinOnce: true, stdin: new PassThrough() });
  const readable = Readable.from(client(), { objectMode: false });
  const socket = Duplex.from({ readable, writable: new PassThrough().resume() });

  const attached = attach(container, new URLSearchParams("input=1"), socket);
  await once(container.stdin, "readable");
  for (let turns = 0; turns < 400; turns++) await turn();

  expect(taken).toBeLessThan(20);
  expect((await buffer(container.stdin)).length).toBe(200 * piece.length);
  await attached;
});
