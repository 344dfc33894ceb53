import { pretty } from '@/lib/text';

/** What a program needs to reach the ship. */
export interface Connection {
  url: string;
  token: string;
  qdctl: string;
  caFile?: string;
}

function curl({ url, token, caFile }: Connection) {
  const lines = [
    `curl '${url}/v1/beliefs'`,
    ...(caFile ? [`--cacert ${caFile}`] : []),
    `-H 'Authorization: Bearer ${token}'`,
    `-H 'Content-Type: application/json'`,
    `-d '{"conclusion": "The nightly export ends at 02:00", "confidence": 0.9}'`,
  ];
  return lines.join(' \\\n  ');
}

const settings = (server: object) => pretty({ mcpServers: { quarterdeck: server } });

const stdio = ({ url, token, qdctl, caFile }: Connection) =>
  settings({
    command: qdctl,
    args: ['mcp'],
    env: { QUARTERDECK_URL: url, QUARTERDECK_TOKEN: token, QUARTERDECK_CA_FILE: caFile },
  });

const http = ({ url, token }: Connection) =>
  settings({ type: 'http', url: `${url}/mcp`, headers: { Authorization: `Bearer ${token}` } });

/** Each kind of program, and the text to paste into it. */
export const WAYS = [
  { value: 'curl', label: 'curl', title: 'curl command', text: curl },
  { value: 'stdio', label: 'MCP', title: 'MCP settings', text: stdio },
  { value: 'http', label: 'MCP over HTTP', title: 'MCP settings', text: http },
] as const;

export type Way = (typeof WAYS)[number];
