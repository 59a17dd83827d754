// A mine's OPC UA server on loopback, by node-opcua:  server.cjs PORT TAG...
// Each line of input, "TAG VALUE STATUS", sets a tag. It prints a line when it listens, and ends with its input.
const { createInterface } = require("node:readline");
const { OPCUAServer } = require("node-opcua-server");
const { StatusCodes } = require("node-opcua-status-code");

async function main([port, ...names]) {
  const server = new OPCUAServer({ host: "127.0.0.1", hostname: "127.0.0.1", port: Number(port) });
  await server.initialize();
  const space = server.engine.addressSpace;
  const add = (name) =>
    space.getOwnNamespace().addVariable({
      organizedBy: space.rootFolder.objects,
      browseName: name,
      nodeId: `s=${name}`,
      dataType: "Float",
    });
  const tags = new Map(names.map((name) => [name, add(name)]));
  await server.start();
  console.log("listening");
  for await (const line of createInterface({ input: process.stdin })) {
    const [name, value, status] = line.split(" ");
    tags.get(name).setValueFromSource({ dataType: "Float", value: Number(value) }, StatusCodes[status]);
  }
  process.exit();
}

main(process.argv.slice(2));
