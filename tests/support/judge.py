"""A stand-in for a judge's provider."""

import json

from tests.support.provider import Provider


class StandInJudge(Provider):
    """Gives `verdict_for(material)` through the tool that it is offered."""

    def __init__(self):
        super().__init__(None)
        self.verdict_for = lambda material: "yes"

    @property
    def materials(self):
        return [json.loads(body["messages"][-1]["content"]) for body in self.requests]

    def _message(self, body):
        verdict = self.verdict_for(json.loads(body["messages"][-1]["content"]))
        if isinstance(verdict, dict):
            return {"role": "assistant", **verdict}
        arguments = json.dumps({"reasoning": f"I say {verdict}.", "verdict": verdict})
        function = {"name": body["tools"][0]["function"]["name"], "arguments": arguments}
        call = {"id": "1", "type": "function", "function": function}
        return {"role": "assistant", "content": None, "tool_calls": [call]}
