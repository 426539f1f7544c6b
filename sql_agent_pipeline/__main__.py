from sql_agent_pipeline.cli import main

main(prog_name="sql-agent-pipeline")
