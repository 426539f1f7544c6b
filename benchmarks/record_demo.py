"""Saves the project's last two evaluations as the recordings that `demo` replays.

make run; make run ARGS="--model local:HuggingFaceTB/SmolLM2-360M-Instruct"
python -m benchmarks.record_demo
"""

import json
from itertools import islice

from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.history.store import Store

project = Project.load()
for evaluation in islice(Store.open(project).history("current"), 2):
    name = evaluation.manifest.model.rpartition("/")[2]
    with project.path(f"sql_agent_pipeline/recordings/{name}.jsonl").open("w") as recording:
        for sample in evaluation.samples():
            output = sample.output
            record = {
                "id": sample.case_id,
                "sql": output.sql,
                "answer": output.answer,
                "error": output.error,
                "messages": output.messages,
                "latency_s": round(output.latency_s, 1),
                "usage": {
                    "input_tokens": output.input_tokens,
                    "output_tokens": output.output_tokens,
                },
            }
            print(json.dumps(record), file=recording)
