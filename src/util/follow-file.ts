import { closeSync, openSync, readSync } from "node:fs";
import { StringDecoder } from "node:string_decoder";

const POLL_MS = 50;

export interface FollowedFile extends Disposable {
  /** Passes on every whole line that has been written so far. It throws from the first failure on. */
  flush(): void;
}

/** Passes on the lines that another process appends to a file, which is created if need be. */
export function followFile(path: string, onLine: (line: string) => void): FollowedFile {
  const descriptor = openSync(path, "a+", 0o600);
  const buffer = Buffer.alloc(256 * 1024);
  const decoder = new StringDecoder();
  let position = 0;
  let unfinished = "";
  let failure: unknown;
  let isOpen = true;

  const drain = (): void => {
    try {
      while (isOpen && !failure) {
        const size = readSync(descriptor, buffer, 0, buffer.length, position);
        if (size === 0) return;
        position += size;
        const lines = (unfinished + decoder.write(buffer.subarray(0, size))).split("\n");
        unfinished = lines.pop() ?? "";
        for (const line of lines) onLine(line);
      }
    } catch (error) {
      failure = error;
    }
  };
  // Change events do not cross from a container's mount on every system.
  const timer = setInterval(drain, POLL_MS).unref();
  return {
    flush: (): void => {
      drain();
      if (failure) throw failure;
    },
    [Symbol.dispose]: (): void => {
      clearInterval(timer);
      drain();
      if (isOpen) closeSync(descriptor);
      isOpen = false;
    },
  };
}
