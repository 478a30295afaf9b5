import { isPlainObject } from "es-toolkit";
import { decodeBase64 } from "../util/go-formats.ts";

/**
 * Reads a map as Go reads a struct: null is the zero value, and a value of another type is an error. An error names the
 * field and never the value. zod would do it, but takes a CLI too long to load.
 */
export class Fields {
  readonly #values: Record<string, unknown>;
  readonly #path: string;

  constructor(value: unknown, path = "") {
    const values = value ?? {};
    if (!isPlainObject(values)) throw new Error(`${path || "it"} must be a map`);
    this.#values = values;
    this.#path = path;
  }

  keys(): string[] {
    return Object.keys(this.#values);
  }

  raw(key: string): unknown {
    return this.#values[key] ?? undefined;
  }

  text(key: string): string {
    return this.#text(this.raw(key), key);
  }

  base64(key: string): string {
    const text = this.text(key);
    return decodeBase64(text, "required") ? text : this.#wrong(key, "padded base64, without spaces");
  }

  flag(key: string): boolean {
    const value = this.raw(key) ?? false;
    return typeof value === "boolean" ? value : this.#wrong(key, "true or false, without quotes");
  }

  map(key: string): Fields {
    return new Fields(this.raw(key), this.#pathTo(key));
  }

  texts(key: string): string[] {
    return this.#list(key).map((item, index) => this.#text(item, `${key}[${index}]`));
  }

  maps(key: string): Fields[] {
    return this.#list(key).map((item, index) => new Fields(item, this.#pathTo(`${key}[${index}]`)));
  }

  #text(given: unknown, key: string): string {
    const value = given ?? "";
    return typeof value === "string" ? value : this.#wrong(key, "a string, in quotes");
  }

  #list(key: string): unknown[] {
    const value = this.raw(key) ?? [];
    return Array.isArray(value) ? value : this.#wrong(key, "a list");
  }

  #pathTo(key: string): string {
    return this.#path ? `${this.#path}.${key}` : key;
  }

  #wrong(key: string, wanted: string): never {
    throw new Error(`${this.#pathTo(key)} must be ${wanted}`);
  }
}
