// A Sparkplug B edge node called Pit/Edge, by sparkplug-client:  server.cjs URL USER PASSWORD CA_FILE
// Each line of input is JSON: [KIND, DEVICE, METRICS, OPTIONS], where KIND is DBIRTH, DDATA or DDEATH. After it
// connects, and when it is asked to, it repeats its births with the last values.
// It prints a line when it has connected, answers each line with the number of commands so far, and ends with its input.
const { readFileSync } = require("node:fs");
const { createInterface } = require("node:readline");
const { newClient } = require("sparkplug-client");

async function main([serverUrl, username, password, caFile]) {
  const mqttOptions = { ca: readFileSync(caFile), reconnectPeriod: 200 };
  const names = { groupId: "Pit", edgeNode: "Edge", clientId: "edge" };
  const client = newClient({ serverUrl, username, password, mqttOptions, ...names });
  const births = new Map();
  const payload = (metrics) => ({ timestamp: Date.now(), metrics });
  let commands = 0;

  function beBorn() {
    client.publishNodeBirth(payload([]));
    for (const [device, metrics] of births) client.publishDeviceBirth(device, payload(metrics));
  }

  client.on("birth", beBorn);
  client.on("ncmd", ({ metrics }) => {
    commands++;
    if (metrics.some(({ name, value }) => name === "Node Control/Rebirth" && value === true)) beBorn();
  });
  await new Promise((resolve) => client.once("birth", resolve));
  console.log("listening");
  for await (const line of createInterface({ input: process.stdin })) {
    const [kind, device, metrics, options] = JSON.parse(line);
    if (kind === "DBIRTH") {
      births.set(device, metrics);
      client.publishDeviceBirth(device, payload(metrics), options);
    } else if (kind === "DDATA") {
      const changes = new Map(metrics.map(({ alias, value }) => [alias, value]));
      for (const metric of births.get(device)) metric.value = changes.get(metric.alias) ?? metric.value;
      client.publishDeviceData(device, payload(metrics), options);
    } else if (kind === "DDEATH") {
      births.delete(device);
      client.publishDeviceDeath(device, { timestamp: Date.now() });
    }
    console.log(commands);
  }
  process.exit();
}

main(process.argv.slice(2));
