// A mine's Modbus TCP device on loopback, by modbus-serial:  server.cjs PORT
// Each line of input is JSON that sets addresses: {"holding": {"100": 30}, "input": {}, "coil": {}, "discrete": {}}.
// An address that was never set is refused, and one set to "mute" is never answered.
// It prints a line when it listens, answers each line with the number of requests so far, and ends with its input.
const { createInterface } = require("node:readline");
const ServerTCP = require("modbus-serial/servers/servertcp");

const ILLEGAL_ADDRESS = { modbusErrorCode: 2 };
const tables = { holding: {}, input: {}, coil: {}, discrete: {} };
let requests = 0;

function read(table, address, count) {
  const values = Array.from({ length: count }, (_, place) => tables[table][address + place]);
  if (values.includes("mute")) return new Promise(() => {});
  return values.includes(undefined) ? Promise.reject(ILLEGAL_ADDRESS) : Promise.resolve(values);
}

const one = (table) => (address) => read(table, address, 1).then(([value]) => value);
const many = (table) => (address, count, _unit, answer) => {
  read(table, address, count).then((values) => answer(null, values), answer);
};
const vector = {
  getHoldingRegister: one("holding"),
  getInputRegister: one("input"),
  getMultipleHoldingRegisters: many("holding"),
  getMultipleInputRegisters: many("input"),
  getCoil: one("coil"),
  getDiscreteInput: one("discrete"),
};

async function main([port]) {
  const server = new ServerTCP(vector, { host: "127.0.0.1", port: Number(port), unitID: 1 });
  server._server.on("connection", (socket) => socket.on("data", () => requests++));
  server.on("socketError", () => {});
  await new Promise((resolve) => server.on("initialized", resolve));
  console.log("listening");
  for await (const line of createInterface({ input: process.stdin })) {
    for (const [table, values] of Object.entries(JSON.parse(line))) Object.assign(tables[table], values);
    console.log(requests);
  }
  process.exit();
}

main(process.argv.slice(2));
