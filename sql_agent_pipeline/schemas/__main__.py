from sql_agent_pipeline.schemas import FOLDER
from sql_agent_pipeline.schemas.generate import schema_files

for name, text in schema_files().items():
    (FOLDER / name).write_text(text, "utf-8")
