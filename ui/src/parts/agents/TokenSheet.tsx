import { use, useState } from 'react';
import { ShipId, useGet } from '@/api/hooks';
import { CopyBlock } from '@/components/Copy';
import { Segments } from '@/components/Fields';
import { Section } from '@/components/Layout';
import { Loaded, Notice } from '@/components/States';
import { useConsole } from '@/context/console';
import { pretty } from '@/lib/text';

export function TokenSheet({ token }: { token: string }) {
  return (
    <>
      <CopyBlock label="Token" text={token} />
      <Notice>The token is shown only now. If it is lost, make a new one on the Agents screen.</Notice>
      <Connect token={token} />
    </>
  );
}

function curlLines(url: string, token: string) {
  const auth = `-H 'Authorization: Bearer ${token}'`;
  return `curl ${url}/v1/beliefs \\
  ${auth} \\
  -H 'Content-Type: application/json' \\
  -d '{"conclusion": "The nightly export ends at 02:00", "confidence": 0.9}'`;
}

function mcpSettings(url: string, token: string) {
  const server = { command: 'qdctl', args: ['mcp'], env: { QUARTERDECK_URL: url, QUARTERDECK_TOKEN: token } };
  return pretty({ mcpServers: { quarterdeck: server } });
}

/** Paste-ready settings for the program that acts as an agent. */
export function Connect({ token }: { token: string }) {
  const [way, setWay] = useState<'curl' | 'mcp'>('curl');
  const network = useGet('/v1/settings/network');
  // Commissioning shows this too, before the new ship has a window.
  const shipId = use(ShipId);
  const entry = useConsole().ships.find(({ id }) => id === shipId);
  const ways = [
    { value: 'curl', label: 'curl' },
    { value: 'mcp', label: 'MCP' },
  ] as const;
  return (
    <Section
      title="Connect a program"
      aside={<Segments label="Kind of program" value={way} onChange={setWay} options={ways} />}
    >
      <div className="stack">
        {entry?.kind === 'remote' && (
          <Notice>Use these on the ship’s own computer. On this one, the address leads somewhere else.</Notice>
        )}
        <Loaded from={network}>
          {({ api_url }) =>
            !api_url ? (
              <Notice>This ship serves no API, so no program can connect to it.</Notice>
            ) : way === 'curl' ? (
              <CopyBlock label="curl command" text={curlLines(api_url, token)} />
            ) : (
              <CopyBlock label="MCP settings" text={mcpSettings(api_url, token)} />
            )
          }
        </Loaded>
      </div>
    </Section>
  );
}
