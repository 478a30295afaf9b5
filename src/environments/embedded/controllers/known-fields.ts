/** The fields that a stand-in knows: with any value (`true`), one of some values, or known fields of their own. */
export interface KnownFields {
  [field: string]: true | readonly (string | boolean)[] | KnownFields;
}

/** Fields that may have any value. */
export function anyValue(...fields: string[]): KnownFields {
  return Object.fromEntries(fields.map((field) => [field, true]));
}

/** The path of the first field that is set and not known, with its value if only that is the trouble. */
export function unknownField(value: object, known: KnownFields, path: string): string | undefined {
  for (const [field, inner] of Object.entries(value)) {
    const rule = Object.hasOwn(known, field) ? known[field] : undefined;
    if (rule === true || isUnset(inner)) continue;
    const at = `${path}.${field}`;
    if (!rule) return at;
    for (const item of [inner].flat()) {
      const found = isList(rule) ? !rule.includes(item) && `${at}: ${item}` : unknownField(item, rule, at);
      if (found) return found;
    }
  }
  return undefined;
}

function isList(rule: KnownFields[string]): rule is readonly (string | boolean)[] {
  return Array.isArray(rule);
}

function isUnset(value: unknown): boolean {
  return value === undefined || value === null || (typeof value === "object" && Object.keys(value).length === 0);
}
