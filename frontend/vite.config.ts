import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

const server = `http://127.0.0.1:${process.env.PLEACH_PORT ?? 7340}`;

export default defineConfig({
  plugins: [react()],
  build: {
    outDir: "../backend/pleach/server/page",
    emptyOutDir: true,
    // The content security policy refuses fonts that are inlined as data.
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 1000,
  },
  server: {
    host: "127.0.0.1",
    // The server compares Origin with Host, so the proxy must leave Host as it is.
    proxy: { "/api": { target: server, ws: true, changeOrigin: false } },
  },
});
