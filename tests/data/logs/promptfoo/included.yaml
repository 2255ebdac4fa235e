providers: [echo]
prompts: ["{{q}}"]
assertionTemplates: {short: {type: not-regex, value: ".{20}"}}
defaultTest: {assert: [{type: not-contains, value: sorry}]}
tests:
- file://table.csv
- {vars: {q: "sorry!"}, options: {disableDefaultAsserts: true}, assert: [{$ref: "#/assertionTemplates/short"}]}
