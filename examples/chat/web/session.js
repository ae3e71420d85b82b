// A user's two connections: to Levee, and to the back end that signs their token.

import { Client } from "levee-client";

/** @typedef {Awaited<ReturnType<typeof signIn>>} Session */

/** @param {string} user */
export async function signIn(user) {
  /** @type {{url: string, inbox: string}} */
  const { url, inbox } = await post("sign-in", { user });

  // The client calls this again when a token expires, and a subscription then resumes.
  const token = async () => (await post("sign-in", { user })).token;

  return {
    user,
    inbox,
    levee: new Client({ url, token }),
    /** @type {(name: string, fields: object) => Promise<unknown>} */
    callBackEnd: async (name, fields) => post(name, { token: await token(), ...fields }),
  };
}

/**
 * @param {string} name
 * @param {object} fields
 */
async function post(name, fields) {
  const request = { method: "POST", body: JSON.stringify(fields) };
  const response = await fetch(`/api/${name}`, request).catch(() => {
    throw new Error("The chat's back end is out of reach.");
  });

  const reply = await response.json();
  if (!response.ok) throw new Error(reply.error);
  return reply;
}
