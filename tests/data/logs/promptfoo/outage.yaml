providers: [file://provider.js]
prompts: [{label: plain, raw: "down {{q}}"}, {label: loud, raw: "down {{q}}!"}]
defaultTest: {assert: [{type: contains, value: a}]}
tests: [{vars: {q: Paris}}, {vars: {q: Rome}}]
