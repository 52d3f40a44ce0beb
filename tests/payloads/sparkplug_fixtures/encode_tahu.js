// Write tahu.json with Eclipse Tahu's encoder:
//   npm install --no-save sparkplug-payload@1.0.3 && node encode_tahu.js > tahu.json
const sparkplug = require("sparkplug-payload").get("spBv1.0");

// What pysparkplug cannot encode: quality properties and templates.
const quality = (value) => ({ Quality: { type: "Int32", value } });
const members = (metrics) => ({ templateRef: "Met", isDefinition: false, metrics });
const extras = [
  ["spBv1.0/hill/DBIRTH/edge/T02", { timestamp: 1767225700000, seq: 1, metrics: [
    { name: "Met", alias: 9, type: "Template", value: members([
      { name: "Speed", type: "Double", value: 6.5, properties: quality(192) },
      { name: "Dir", type: "UInt32", value: 210 }]) }] }],
  ["spBv1.0/hill/DDATA/edge/T02", { timestamp: 1767225701000, seq: 2, metrics: [
    { alias: 9, type: "Template", value: members([
      { name: "Speed", type: "Double", value: 6.6, properties: quality(500) }]) }] }],
];

const encode = ([topic, message]) =>
  [topic, Buffer.from(sparkplug.encodePayload(message)).toString("hex")];
console.log(JSON.stringify([...require("./story.json"), ...extras].map(encode), null, 1));
