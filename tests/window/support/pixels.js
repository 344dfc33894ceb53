import { readFileSync } from 'node:fs';

export const SCREEN = { width: 1440, height: 900 };
const BYTES_PER_PIXEL = 4;

/** How far apart the lightest and the darkest pixel of a grey box are, from 0 to 255, in Xvfb's picture of its screen. */
export function contrast(file, { x, y, width, height }) {
  // The pixels end the file, after a header and a colour map.
  const pixels = readFileSync(file).subarray(-SCREEN.width * SCREEN.height * BYTES_PER_PIXEL);
  const greys = [];
  for (let row = y; row < y + height; row++)
    for (let column = x; column < x + width; column++)
      greys.push(pixels[(row * SCREEN.width + column) * BYTES_PER_PIXEL]);
  return Math.max(...greys) - Math.min(...greys);
}
