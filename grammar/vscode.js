const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const server = { command: workspace.getConfiguration("mlp").get("command"), args: ["lsp"] };
  client = new LanguageClient("mlp", "mlpspec", server, { documentSelector: [{ language: "mlp" }] });
  return client.start();
};

exports.deactivate = () => client?.stop();
