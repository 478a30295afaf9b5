import { constants, deflateRawSync, inflateSync } from "node:zlib";
import { DICTIONARY } from "./spdy-dictionary.ts";

// The server's half of SPDY/3.1, as far as Kubernetes uses it. Its clients do no flow control, and leave that to TCP.

export type Frame =
  | { type: "open"; stream: number; headers: Map<string, string> }
  | { type: "data"; stream: number; data: Buffer; last: boolean }
  | { type: "reset"; stream: number }
  | { type: "ping"; id: number };

/** client-go sends 32 KiB at a time. */
export const MAX_FRAME_BYTES = 1024 * 1024;
/** For all the headers of a connection, both compressed and not. */
export const MAX_HEADER_BYTES = 64 * 1024;

const HEAD_BYTES = 8;
const CONTROL = 0x8003_0000;
const [SYN_STREAM, SYN_REPLY, RST_STREAM, PING, HEADERS] = [1, 2, 3, 6, 8];
const FIN = 1;
const ID_MASK = 0x7fff_ffff;

/** The frames that matter to a server. It reads no further than its consumer asks, and throws on a malformed frame. */
export async function* readFrames(chunks: AsyncIterable<Buffer> | Iterable<Buffer>): AsyncGenerator<Frame> {
  const readHeaders = headerReader();
  let pending = Buffer.alloc(0);
  for await (const chunk of chunks) {
    pending = Buffer.concat([pending, chunk]);
    while (pending.length >= HEAD_BYTES) {
      const [first, flags, length] = [pending.readUInt32BE(0), pending.readUInt8(4), pending.readUIntBE(5, 3)];
      if (first > ID_MASK && first >>> 16 !== CONTROL >>> 16) throw new Error("not a SPDY/3 frame");
      if (length > MAX_FRAME_BYTES) throw new Error(`a SPDY frame is larger than ${MAX_FRAME_BYTES} bytes`);
      if (pending.length < HEAD_BYTES + length) break;
      const body = pending.subarray(HEAD_BYTES, HEAD_BYTES + length);
      pending = pending.subarray(HEAD_BYTES + length);

      const type = first - CONTROL;
      if (first <= ID_MASK) yield { type: "data", stream: first, data: body, last: Boolean(flags & FIN) };
      else if (type === PING) yield { type: "ping", id: body.readUInt32BE(0) };
      else if (type === RST_STREAM) yield { type: "reset", stream: body.readUInt32BE(0) & ID_MASK };
      else if (type === HEADERS) readHeaders(body.subarray(4));
      else if (type === SYN_STREAM) {
        yield { type: "open", stream: body.readUInt32BE(0) & ID_MASK, headers: readHeaders(body.subarray(10)) };
      }
    }
  }
}

/** A connection's header blocks are one zlib stream. They are few and small, so it is inflated from its start each time. */
function headerReader(): (block: Buffer) => Map<string, string> {
  let compressed = Buffer.alloc(0);
  let at = 0;
  return (block) => {
    compressed = Buffer.concat([compressed, block]);
    if (compressed.length > MAX_HEADER_BYTES) throw new Error(`SPDY headers are larger than ${MAX_HEADER_BYTES} bytes`);
    const options = { dictionary: DICTIONARY, finishFlush: constants.Z_SYNC_FLUSH, maxOutputLength: MAX_HEADER_BYTES };
    const plain = inflateSync(compressed, options);
    const take = (bytes: number): Buffer => {
      if (at + bytes > plain.length) throw new Error("a SPDY header block is cut short");
      at += bytes;
      return plain.subarray(at - bytes, at);
    };
    const text = (): string => take(take(4).readUInt32BE()).toString();
    const headers = new Map<string, string>();
    for (let left = take(4).readUInt32BE(); left > 0; left--) headers.set(text(), text());
    return headers;
  };
}

/** Accepts a stream, with no headers. The connection's first reply also starts the zlib stream. */
export function replyFrame(stream: number, isFirst: boolean): Buffer {
  const noHeaders = deflateRawSync(uint32(0), { finishFlush: constants.Z_SYNC_FLUSH });
  const zlibStart = isFirst ? Buffer.of(0x78, 0x01) : Buffer.alloc(0);
  return frame(CONTROL + SYN_REPLY, 0, Buffer.concat([uint32(stream), zlibStart, noHeaders]));
}

export function dataFrame(stream: number, data: Buffer, last = false): Buffer {
  return frame(stream, last ? FIN : 0, data);
}

export function pingFrame(id: number): Buffer {
  return frame(CONTROL + PING, 0, uint32(id));
}

function frame(first: number, flags: number, body: Buffer): Buffer {
  return Buffer.concat([uint32(first), uint32(flags * 2 ** 24 + body.length), body]);
}

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}
