// @ts-check
// Reads requests as JSON on standard input. For each, prints whether the
// provider's SDK accepts its signature, and the signature that the SDK makes.
import { json } from "node:stream/consumers";
import adyen from "@adyen/api-library/lib/src/utils/hmacValidator.js";
import hubspot from "@hubspot/api-client/lib/src/utils/signature.js";
import * as octokit from "@octokit/webhooks-methods";
import * as sanity from "@sanity/webhook";
import twilio from "twilio/lib/webhooks/webhooks.js";

/** @typedef {{provider: string, secret: string, url: string, body: string, signature: string, now: number}} Question */
/** @typedef {{accepts: boolean, signature: string}} Answer */

/** @type {Record<string, (q: Question) => Promise<Answer>>} */
const sdks = {
  github: async (q) => ({
    accepts: await octokit.verify(q.secret, q.body, q.signature),
    signature: await octokit.sign(q.secret, q.body),
  }),
  sanity: async (q) => ({
    accepts: await sanity.isValidSignature(q.body, q.signature, q.secret),
    signature: await sanity.encodeSignatureHeader(q.body, q.now, q.secret),
  }),
  twilio: async (q) => {
    if (q.body.startsWith("{")) {
      return {
        accepts: twilio.validateRequestWithBody(q.secret, q.signature, q.url, q.body),
        signature: twilio.getExpectedTwilioSignature(q.secret, q.url, {}),
      };
    }
    const form = new URLSearchParams(q.body);
    const fields = Object.fromEntries([...form.keys()].map((name) => [name, form.getAll(name)]));
    return {
      accepts: twilio.validateRequest(q.secret, q.signature, q.url, fields),
      signature: twilio.getExpectedTwilioSignature(q.secret, q.url, fields),
    };
  },
  adyen: async (q) => {
    const validator = new adyen.default();
    const item = JSON.parse(q.body).notificationItems[0].NotificationRequestItem;
    return { accepts: validator.validateHMAC(item, q.secret), signature: validator.calculateHmac(item, q.secret) };
  },
  hubspot: async (q) => {
    const options = { signature: q.signature, clientSecret: q.secret, requestBody: q.body, url: q.url, timestamp: q.now };
    return {
      accepts: hubspot.Signature.isValid({ ...options, signatureVersion: "v3" }),
      signature: hubspot.Signature.getSignature("POST", "v3", options),
    };
  },
};

const questions = /** @type {Question[]} */ (await json(process.stdin));
console.log(JSON.stringify(await Promise.all(questions.map((q) => sdks[q.provider](q)))));
