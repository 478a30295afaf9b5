import { createHash } from "node:crypto";

const MAX_NAME = 63;
const HASH_LENGTH = 32;

/** A child's name as Knative and Tekton form it: what does not fit in 63 characters gives way to a hash. */
export function childName(parent: string, suffix: string): string {
  if (parent.length + suffix.length <= MAX_NAME) return parent + suffix;
  const md5 = (text: string): string => createHash("md5").update(text).digest("hex");
  const room = MAX_NAME - HASH_LENGTH;
  if (suffix.length < room) return parent.slice(0, room - suffix.length) + md5(parent) + suffix;
  return (parent.slice(0, room) + md5(parent + suffix) + suffix).slice(0, MAX_NAME).replace(/-+$/, "");
}
