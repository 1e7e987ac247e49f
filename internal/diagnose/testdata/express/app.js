// @ts-check
// An Express app with the usual ways to turn a webhook away.
// Usage: node app.js HOST:PORT
import express from "express";

const app = express();
app.enable("strict routing");
app.post("/hook/", express.json({ limit: 1000 }), (_request, response) => response.send("ok"));
app.post("/private/", (_request, response) => response.redirect("/login"));
app.post("/crash/", () => {
  throw new Error("no such order");
});

const [host, port] = process.argv[2].split(":");
app.listen(Number(port), host);
