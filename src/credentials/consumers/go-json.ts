// Every consumer is a Go program. These decode as encoding/json does: null is the zero value, unknown members are
// passed over, and one value of the wrong type fails the whole document.

import { decodeBase64 } from "../../util/go-formats.ts";
import { describeEntry, isRecord, membersNamed, parseJson, slipInBase64, splitAuth } from "../encoding.ts";
import { Refusal } from "./lookup.ts";

type JsonObject = Record<string, unknown>;

export function decodeDocument(bytes: Buffer, name: string): JsonObject {
  const text = bytes.toString();
  if (text.startsWith("\uFEFF")) throw new Refusal(`${name} starts with a byte order mark`);
  const value = parseJson(text);
  if (value === undefined && parseJson(bytes) !== undefined) throw new Refusal(`${name} is in UTF-16, not UTF-8`);
  if (value === undefined) throw new Refusal(`${name} is ${text ? "not JSON" : "empty"}`);
  return asObject(value, name);
}

export function mapMember(object: JsonObject, name: string): JsonObject {
  return Object.fromEntries(membersNamed(object, name).flatMap((value) => Object.entries(asObject(value, name))));
}

/** Why a reader that wants the registries under `auths` finds none, if that is where they are not. */
export function whyNoAuths(document: JsonObject): string | undefined {
  if (membersNamed(mapMember(document, "auths"), "auths").length > 0)
    return "auths is inside another auths; remove one";
  const isFlat = membersNamed(document, "auths").length === 0 && Object.keys(document).some((key) => /[.:]/.test(key));
  return isFlat ? 'auths is missing: it looks for the registries inside {"auths": {...}}' : undefined;
}

export function stringMapMember(object: JsonObject, name: string): Map<string, string> {
  const entries = Object.entries(mapMember(object, name));
  return new Map(entries.map(([key, value]) => [key, asString(value ?? "", `a value in ${name}`)]));
}

export function stringMember(object: JsonObject, name: string, place = "the document"): string {
  const values = membersNamed(object, name).map((value) => asString(value, `${name} in ${place}`));
  return values.at(-1) ?? "";
}

/** A map from registry keys to structs with these string fields. */
export function decodeEntries<Field extends string>(
  auths: JsonObject,
  fields: readonly Field[],
): [key: string, entry: Record<Field, string>][] {
  return Object.entries(auths).map(([key, value]) => {
    const place = describeEntry(key);
    const entry = asObject(value, place);
    const values = fields.map((field) => [field, stringMember(entry, field, place)]);
    return [key, Object.fromEntries(values) as Record<Field, string>];
  });
}

export function decodeAuth(key: string, auth: string, padding: "required" | "optional"): Buffer {
  const bytes = decodeBase64(auth, padding);
  if (bytes) return bytes;
  const fault = slipInBase64(auth) ?? "is not standard base64";
  throw new Refusal(`auth in ${describeEntry(key)} ${fault}`);
}

/** Lets a non-empty `auth` replace the entry's user name and password. */
export function withAuthApplied<Entry extends { auth: string; username: string; password: string }>(
  key: string,
  entry: Entry,
  padding: "required" | "optional",
): Entry {
  if (!entry.auth) return entry;
  const pair = splitAuth(decodeAuth(key, entry.auth, padding));
  if (!pair) throw new Refusal(`auth in ${describeEntry(key)} has no colon between user name and password`);
  return { ...entry, ...pair };
}

function asObject(value: unknown, name: string): JsonObject {
  if (value === null) return {};
  if (!isRecord(value)) throw new Refusal(`${name} is not a JSON object`);
  return value;
}

function asString(value: unknown, name: string): string {
  if (typeof value !== "string") throw new Refusal(`${name} is not a string`);
  return value;
}
