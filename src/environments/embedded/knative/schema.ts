// What Serving's CRD leaves to the API server: that no two entries of these lists have the same key.

const open = (properties: object, required?: string[]): object => ({
  type: "object",
  properties,
  required,
  "x-kubernetes-preserve-unknown-fields": true,
});

const keyedBy = (key: string): object => ({
  type: "array",
  items: open({ [key]: { type: "string" } }, [key]),
  "x-kubernetes-list-type": "map",
  "x-kubernetes-list-map-keys": [key],
});

const container = open({ env: keyedBy("name"), volumeMounts: keyedBy("mountPath") });

const pod = open({
  containers: { type: "array", items: container },
  imagePullSecrets: keyedBy("name"),
  volumes: keyedBy("name"),
});

export const serviceSpec: object = open({ template: open({ spec: pod }) });
