import react from '@vitejs/plugin-react';
import { defineConfig } from 'vite';

export default defineConfig({
  plugins: [react()],
  resolve: { tsconfigPaths: true },
  build: {
    // The content security policy allows no data: URLs.
    assetsInlineLimit: 0,
    // The bundle is read from the program itself, so splitting it gains nothing.
    chunkSizeWarningLimit: 2000,
    reportCompressedSize: false,
  },
});
