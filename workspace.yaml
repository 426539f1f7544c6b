load_from:
  - python_module:
      module_name: sql_agent_pipeline.definitions
      location_name: sql_agent_pipeline
