/** For every Node process of a container, in place of the cluster's DNS: the name of a Service leads to this port. */
export function serviceNamesPreload(port: number): string {
  return `{
  const { Socket } = require("node:net");
  const connect = Socket.prototype.connect;
  Socket.prototype.connect = function (...args) {
    // net.connect() passes its arguments on as one array.
    const given = Array.isArray(args[0]) ? args[0] : args;
    if (/\\.svc(\\.cluster\\.local)?$/.test(given[0]?.host)) given[0] = { ...given[0], host: "127.0.0.1", port: ${port} };
    return connect.apply(this, args);
  };
}
`;
}
