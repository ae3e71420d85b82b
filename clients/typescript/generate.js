// Prints src/api.ts: the API's types, and a method for each of its operations.
//
//   node generate.js < openapi.json

import { text as readAll } from "node:stream/consumers";

/**
 * @typedef {object} Schema
 * @property {string} [$ref]
 * @property {string} [type]
 * @property {string} [description]
 * @property {string[]} [enum]
 * @property {Schema[]} [anyOf]
 * @property {Schema[]} [oneOf]
 * @property {Schema} [items]
 * @property {Record<string, Schema>} [properties]
 * @property {string[]} [required]
 * @property {Schema | boolean} [additionalProperties]
 *
 * @typedef {{name: string, in: string, required: boolean, schema: Schema, description?: string}}
 *   Parameter
 * @typedef {{content: Record<string, {schema: Schema}>, required?: boolean}} Body
 *
 * @typedef {object} Operation
 * @property {string} operationId
 * @property {string} [description]
 * @property {Parameter[]} parameters
 * @property {Body} [requestBody]
 * @property {{200: Body}} responses
 *
 * @typedef {object} OpenApi
 * @property {Record<string, Record<string, Operation>>} paths
 * @property {{schemas: Record<string, Schema>}} components
 */

const COMMENT_LINES = /\S.{0,91}(?=\s|$)|\S+/g;

/** @param {string} text */
const indent = (text) => text.replaceAll(/^(?=.)/gm, "  ");

/** @param {string} name */
const camelCase = (name) =>
  name.replaceAll(/_(.)/g, (_, next) => next.toUpperCase()).replace(/./, (c) => c.toLowerCase());

/** @param {string} reference A schema's name, or the path to it. */
const typeName = (reference) => reference.replaceAll(/^.*\/|\./g, "");

/** @param {string | undefined} text */
function comment(text) {
  const lines = text?.replaceAll("*/", "*\\/").match(COMMENT_LINES) ?? [];
  if (lines.length > 1) {
    return `/**\n${lines.map((line) => ` * ${line}\n`).join("")} */\n`;
  }
  return lines.map((line) => `/** ${line} */\n`).join("");
}

/**
 * @param {Schema} schema
 * @returns {string}
 */
function typeOf(schema) {
  const choices =
    schema.enum?.map((value) => JSON.stringify(value)) ??
    (schema.anyOf ?? schema.oneOf)?.map(typeOf);
  if (choices) {
    return choices.join(" | ");
  }
  if (schema.$ref) {
    return typeName(schema.$ref);
  }

  switch (schema.type) {
    case undefined:
      return "unknown";
    case "integer":
      return "number";
    case "array": {
      const item = typeOf(schema.items ?? {});
      return item.includes("|") ? `(${item})[]` : `${item}[]`;
    }
    case "object":
      return objectOf(schema);
    default:
      return schema.type;
  }
}

/** @param {Schema} schema */
function objectOf({ properties = {}, required = [], additionalProperties: others }) {
  if (others) {
    return `Record<string, ${typeOf(others === true ? {} : others)}>`;
  }

  const fields = Object.entries(properties).map(([name, field]) => {
    const mark = required.includes(name) ? "" : "?";
    return `${comment(field.description)}${name}${mark}: ${typeOf(field)};\n`;
  });
  return fields.length > 0 ? `{\n${indent(fields.join(""))}}` : "Record<string, never>";
}

/**
 * The parameters outside the path, as the fields of one object.
 * @param {Operation} operation
 * @returns {Schema | undefined}
 */
function queryOf(operation) {
  const query = operation.parameters.filter((each) => each.in === "query");
  const fields = query.map(({ name, schema, description }) => [name, { ...schema, description }]);
  const required = query.filter((each) => each.required).map((each) => each.name);
  return query.length > 0
    ? { type: "object", properties: Object.fromEntries(fields), required }
    : undefined;
}

/**
 * A stream has no reply in JSON, and gets no method.
 * @param {string} route
 * @param {Operation} operation
 */
function methodsOf(route, operation) {
  const { operationId: id, requestBody, responses } = operation;
  const reply = responses[200].content["application/json"]?.schema;
  if (!reply) {
    return [];
  }

  const names = (route.match(/(?<={)\w+/g) ?? []).map((name) =>
    name === "function" ? "functionName" : camelCase(name),
  );
  const query = queryOf(operation);
  const body = requestBody?.content["application/json"]?.schema;
  const fields = body ? `${typeOf(body)} & ` : query ? `${id}Query & ` : "";
  const isRequired = requestBody?.required || query?.required?.length;

  const parameters = [
    ...names.map((name) => `${name}: string,\n`),
    `fields${isRequired ? "" : "?"}: ${fields}CallOptions,\n`,
  ];
  return [
    comment(operation.description) +
      `${camelCase(id)}(\n${indent(parameters.join(""))}): Promise<${typeOf(reply)}> {\n` +
      `  return this.transport.call("${id}", "${route}", [${names.join(", ")}], fields);\n}\n`,
  ];
}

/** @param {OpenApi} api */
function generate(api) {
  const schemas = { ...api.components.schemas };
  const methods = [];
  for (const [path, operations] of Object.entries(api.paths)) {
    for (const [verb, operation] of Object.entries(operations)) {
      methods.push(...methodsOf(`${verb.toUpperCase()} ${path}`, operation));

      const query = queryOf(operation);
      if (query) {
        schemas[`${operation.operationId}Query`] = query;
      }
    }
  }

  const types = Object.entries(schemas).map(
    ([name, schema]) =>
      `${comment(schema.description)}export type ${typeName(name)} = ${typeOf(schema)};\n`,
  );
  return `// Generated from /openapi.json by \`./x generate\`. Don't edit it.

import type { CallOptions, Transport } from "./transport.js";

${types.join("\n")}
/** A method for each of the API's operations, except the streams. */
export class Operations {
  constructor(protected readonly transport: Transport) {}

${indent(methods.join("\n"))}}
`;
}

process.stdout.write(generate(JSON.parse(await readAll(process.stdin))));
