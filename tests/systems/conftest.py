import json
import sys

import pytest

from harness import EXACT
from server import completion
from talks import BODY, FILTER, GOALS, PRICES, SCRIPT, SCRIPTED, SIDES, SIMULATED


@pytest.fixture
def talk(folder, server):
    """Makes a project whose system `app` and, if given, simulator `customer` are of these kinds."""

    def script(request):
        chat = request.body["messages"]
        is_customer = "customer" in (request.body.get("model"), request.path[1:])
        text = {2: "hello", 4: "more"}.get(len(chat), "Thanks! [DONE]") if is_customer else chat[-1]["content"]
        return completion(text) if "model" in request.body else {"reply": text}

    def table(kind, name):
        kinds = {
            "model": f'model = "vllm/{name}"\nbase_url = "{server.url}/v1"\n{PRICES}',
            "function": f'python = "app:{name}"\n',
            "async": f'python = "app:{name}_async"\n',
            "command": f"command = {json.dumps([sys.executable, '-c', FILTER, name])}\n",
            "service": f'http = "{server.url}/{name}"\n{BODY}',
        }
        return kinds.get(kind, f'python = "app:{kind}"\n')

    def make(own, user=None, settings="", users_settings="", cases=None):
        server.script = script
        config = f"{EXACT}[systems.app]\n{table(own, 'echo')}{settings}{SIMULATED if user else SCRIPT}"
        if user:
            config += f"[systems.customer]\n{table(user, 'customer')}{users_settings}"
        source = SIDES.replace("from evalstore import Response", "") if "command" in (own, user) else SIDES
        return folder.project(cases or (GOALS if user else SCRIPTED), config, source)

    return make
