/** Has billing record a belief, and returns its id. */
export async function believe(ship, conclusion, more = {}) {
  return (await ship.post('/v1/beliefs', { agent: 'billing', conclusion, confidence: 0.5, ...more })).belief_id;
}

/** Shares beliefs with keeper@meridian, and returns the share's id once it waits there. */
export async function send(ship, beliefs, more = {}) {
  await ship.knows('keeper@meridian');
  const { share_id } = await ship.post('/v1/federation/share', { recipient_id: 'keeper@meridian', beliefs, ...more });
  await ship.fate(share_id, 'pending');
  return share_id;
}
