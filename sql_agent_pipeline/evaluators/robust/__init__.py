"""Making up other rows for a database, on which a query that was right by luck goes wrong."""
