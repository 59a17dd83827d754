// A mine's OPC UA server on loopback, by node-opcua:  server.cjs PORT TAG[:TYPE]...
// TYPE is Float unless it is given, such as Int16, LocalizedText or Float[]. The server keeps each Float's history.
// Each line of input, "TAG VALUE STATUS [TIME_MS]", sets a tag. VALUE is JSON. STATUS may be "BadSensorFailure|LimitHigh".
// OPCUA_CAPABILITIES may hold the server's limits as JSON. It prints a line when it listens, and ends with its input.
const { createInterface } = require("node:readline");
const { OPCUAServer } = require("node-opcua-server");
const { StatusCodes, StatusCode } = require("node-opcua-status-code");

async function main([port, ...declared]) {
  const serverCapabilities = JSON.parse(process.env.OPCUA_CAPABILITIES ?? "{}");
  const server = new OPCUAServer({ host: "127.0.0.1", hostname: "127.0.0.1", port: Number(port), serverCapabilities });
  await server.initialize();
  const space = server.engine.addressSpace;
  const tags = new Map();
  for (const [name, type = "Float"] of declared.map((it) => it.split(":"))) {
    const [dataType, arrayType] = type.endsWith("[]") ? [type.slice(0, -2), "Array"] : [type, "Scalar"];
    const node = space.getOwnNamespace().addVariable({
      organizedBy: space.rootFolder.objects,
      browseName: name,
      nodeId: `s=${name}`,
      dataType,
      valueRank: arrayType === "Array" ? 1 : -1,
    });
    if (type === "Float") space.installHistoricalDataNode(node);
    tags.set(name, { node, dataType, arrayType });
  }
  await server.start();
  console.log("listening");
  for await (const line of createInterface({ input: process.stdin })) {
    const [name, value, status, timeMs] = line.split(" ");
    const { node, dataType, arrayType } = tags.get(name);
    const [code, bits] = status.split("|");
    const statusCode = bits ? StatusCode.makeStatusCode(StatusCodes[code], bits) : StatusCodes[code];
    const time = timeMs ? new Date(Number(timeMs)) : undefined;
    node.setValueFromSource({ dataType, arrayType, value: JSON.parse(value) }, statusCode, time);
  }
  process.exit();
}

main(process.argv.slice(2));
