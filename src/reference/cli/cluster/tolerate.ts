import { hasStatus } from "../../../kube/transport.ts";

const MAX_ATTEMPTS = 8;

/** For what the user need not be allowed to see, or the cluster need not have. */
export async function unlessUnavailable<T>(request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (hasStatus(error, 403, 404)) return undefined;
    throw error;
  }
}

/** A write that is answered with an error may have been carried out. `written` looks, and gives what it made. */
export function despiteLostAnswer<T>(write: Promise<T>, written: () => Promise<T | false | undefined>): Promise<T> {
  return write.catch(async (error) => {
    const found = !hasStatus(error, 409) && (await written().catch(() => undefined));
    if (!found) throw error;
    return found;
  });
}

/** Runs a read and the write that follows from it, and again if someone else wrote in between. */
export async function againOnConflict<T>(readAndWrite: () => Promise<T>): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await readAndWrite();
    } catch (error) {
      if (!hasStatus(error, 409) || attempt === MAX_ATTEMPTS) throw error;
    }
  }
}
