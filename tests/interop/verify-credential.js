// Reads {credential, didDocument} from standard input and prints the verdict of Digital Bazaar's verifier.
import { json } from "node:stream/consumers";

import { DataIntegrityProof } from "@digitalbazaar/data-integrity";
import { createVerifyCryptosuite } from "@digitalbazaar/eddsa-jcs-2022-cryptosuite";
import jsigs from "jsonld-signatures";

const { credential, didDocument } = await json(process.stdin);

async function documentLoader(url) {
  const key = didDocument.verificationMethod.find((method) => method.id === url);
  if (!key && url !== didDocument.id) {
    throw new Error(`${url} is not in the DID document`);
  }
  const document = key ? { "@context": "https://w3id.org/security/multikey/v1", ...key } : didDocument;
  return { contextUrl: null, documentUrl: url, document };
}

const result = await jsigs.verify(credential, {
  suite: new DataIntegrityProof({ cryptosuite: createVerifyCryptosuite() }),
  purpose: new jsigs.purposes.AssertionProofPurpose(),
  documentLoader,
});
const errors = result.error?.errors?.map((error) => error.message) ?? [];
console.log(JSON.stringify({ verified: result.verified, errors }));
