const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const settings = workspace.getConfiguration("distinguo");
  const args = ["lsp", "--timeout", String(settings.get("timeout"))];
  const server = { command: settings.get("command"), args };
  client = new LanguageClient("distinguo", "Distinguo", server, { documentSelector: [{ language: "dgo" }] });
  return client.start();
};

exports.deactivate = () => client?.stop();
