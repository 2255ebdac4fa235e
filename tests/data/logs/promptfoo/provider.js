// Answers with the prompt, and fails where it says so.
module.exports = class {
  id() { return "mock"; }
  async callApi(prompt) { return prompt.includes("down") ? { error: "API error: 500 Internal Server Error" } : { output: prompt }; }
};
