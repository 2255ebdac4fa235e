providers: [file://provider.js]
prompts: [{label: plain, raw: "{{q}}"}, {label: loud, raw: "{{q}}!"}]
tests:
- {vars: {q: Paris}, assert: [{type: equals, value: Paris, metric: exact}]}
- {vars: {q: Rome}, assert: [{type: contains, value: Rome}, {type: contains, value: Italy}]}
- {vars: {q: down}, assert: [{type: contains, value: up}]}
- {vars: {q: Oslo}, prompts: [plain], assert: [{type: contains, value: Oslo}]}
