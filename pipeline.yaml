# yaml-language-server: $schema=sql_agent_pipeline/schemas/pipeline.schema.json
# Every key is described in docs/configuration.md.

databases:
  library: {build: datasets/library/build.py}
  chinook: # Downloaded when a case needs it: run --cases datasets/chinook/cases.yaml
    download: https://raw.githubusercontent.com/lerocha/chinook-database/4a944a942426e1f3263fe539155fb7ef92b04b4a/ChinookDatabase/DataSources/Chinook_Sqlite.sqlite
    sha256: bdf635be69850bd3be09c9a2dbeef7ddfb80036bd3ef3381383cd03b61e4a61a

cases: [datasets/library/cases.yaml]

limits: {case_seconds: 300} # A local model on a few cores is slow.

versions:
  current:
    graph: agent.graph:build
    model: local:HuggingFaceTB/SmolLM2-1.7B-Instruct
    prompts: agent/prompts

  # hosted:
  #   graph: agent.graph:build
  #   model: openai:gpt-4o-mini
  #   prompts: agent/prompts
  #   options: {check_query: true}

  # mine:
  #   function: my_agent:answer
