providers: [file://provider.js]
prompts: ["{{q}}"]
defaultTest: {assert: [{type: contains, value: a, metric: has-a}]}
tests: [{vars: {q: Paris}}, {vars: {q: Rome}}]
